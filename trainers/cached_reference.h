// The reference model's log-probabilities for a data set, computed once and kept on disk.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/runtime/job/trainer.h"

namespace keel {

// A file is named for the model and the tokens, and holds a checksum and a float64 for each scored
// token. Only the first rank touches it, so the ranks need not share the folder.
class CachedReference {
 public:
  // `all` is the first rows of a data set. All ranks call this together.
  static absl::StatusOr<CachedReference> Get(Training& training, const Batch& all);

  // For a batch of those rows. [scored tokens]
  at::Tensor Of(const Batch& batch) const;

 private:
  at::Tensor log_probs_;
  std::vector<int64_t> row_starts_;
};

}  // namespace keel
