// Shrinks a job that is too large to verify, while keeping the way in which it is split.
#pragma once

#include <string>

#include "framework/core/config/config.h"
#include "framework/runtime/job/job.h"

namespace keel {

struct Shrunk {
  std::string description;
  // The factor by which a step's token count has shrunk. Divide micro_batch_tokens by it to keep
  // the number of micro-batches.
  int64_t factor = 1;
};

// Rewrites `config`, from which `job` was loaded, to use random weights in a few narrow layers, and
// short rows that it writes into `folder`. It keeps the head counts, the vocabulary, the loss and
// the layout. It leaves enough layers for `chunks` pipeline chunks, and enough examples for `dp`
// data-parallel ranks.
absl::StatusOr<Shrunk> Shrink(const Job& job, int chunks, int dp, const fs::path& folder,
                              Config& config);

// Writes the model that `config` defines by its sizes, with random weights from a different seed.
absl::Status WriteOtherModel(Config config, const fs::path& folder);

}  // namespace keel
