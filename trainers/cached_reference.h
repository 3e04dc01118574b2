// The reference model's log-probabilities for a data set, computed once and kept on disk.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/runtime/job/trainer.h"

namespace keel {

// The cache file is named by digests of the model and of the tokens. It holds a checksum, and then
// a float64 for each scored token. Only rank 0 reads and writes it, so the ranks need no shared
// disk.
class CachedReference {
 public:
  // Reads the log-probabilities of `all` from the cache, or computes and saves them. `all` must be
  // the first rows of a data set, in order. All ranks must call this together.
  static absl::StatusOr<CachedReference> Get(Training& training, const Batch& all);

  // Returns the log-probabilities of a batch whose rows were all given to Get. [scored tokens]
  at::Tensor Of(const Batch& batch) const;

 private:
  at::Tensor log_probs_;
  std::vector<int64_t> row_starts_;
};

}  // namespace keel
