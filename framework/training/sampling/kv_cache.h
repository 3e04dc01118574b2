// The KV cache, behind the Attention interface. A model's blocks therefore need no change to
// sample.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/compute/kernels/cached_attention.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// Each Attention that the cache returns serves one forward pass, and must not outlive the cache.
// The n-th call of Attend in a pass uses the cache's n-th layer, which its first use allocates.
class KvCache {
 public:
  // `settings` must outlive the cache.
  KvCache(int64_t rows, const EngineSettings& settings)
      : rows_(rows), device_(settings.device), summation_(*settings.summation) {}

  // Returns causal attention within each of some packed prompts. It stores prompt i at `rows[i]`.
  std::shared_ptr<const Attention> ForPrefill(const std::vector<Range>& rows);

  // Returns attention for one token of each sequence. It stores that token in the last of the
  // sequence's own rows, and attends to all of the sequence's rows.
  std::shared_ptr<const Attention> ForDecoding(CacheReads reads);

 private:
  class Pass;

  // Both are [key heads, rows, head_dim].
  struct Layer {
    at::Tensor keys;
    at::Tensor values;
  };

  int64_t rows_;
  c10::Device device_;
  const Summation& summation_;
  std::vector<Layer> layers_;
};

}  // namespace keel
