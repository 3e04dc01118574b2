// A small job that is split like a large one.
#pragma once

#include <string>

#include "framework/core/config/config.h"
#include "framework/runtime/job/job.h"

namespace keel {

struct Shrunk {
  std::string description;
  // How many times fewer tokens a step has. Budgets must fall by this to give as many
  // micro-batches.
  int64_t factor = 1;
};

// Rewrites `config`, which gave `job`, to have new weights in a few narrow layers, and short rows,
// which it writes into `folder`. It keeps the head counts, the vocabulary, the loss and the layout,
// and leaves room for `chunks` chunks of layers and `dp` ranks of examples.
absl::StatusOr<Shrunk> Shrink(const Job& job, int chunks, int dp, const fs::path& folder,
                              Config& config);

// Writes the model that `config` makes from sizes, with the weights of another seed.
absl::Status WriteOtherModel(Config config, const fs::path& folder);

}  // namespace keel
