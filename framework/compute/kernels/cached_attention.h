// Attention of each sequence's newest token over a KV cache, for sampling.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/flash_attention.h"
#include "framework/compute/kernels/kernel.h"
#include "framework/core/base/range.h"

namespace keel {

// Which rows of the cache each sequence attends to. A decoding step has one for each window.
struct CacheReads {
  struct Sequence {
    Range prompt;                // Other sequences may read these rows too. There may be none.
    Range own;                   // There is at least one.
    int64_t first_position = 0;  // The position of the first of these rows in the sequence.
  };

  // Returns each sequence's last `window` rows, or all of them if `window` is 0.
  CacheReads Last(int64_t window) const;

  std::vector<Sequence> sequences;
  // The plain kernel makes these two at its first call: each sequence's rows, padded to one length,
  // and whether each is padding. Both are [sequences, length].
  mutable at::Tensor rows;
  mutable at::Tensor is_padding;
};

class CachedAttentionKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "cached_attention";

  // `q` is [sequences, query heads, head_dim] and is not empty, and the result is like it. `keys`
  // and `values` are [key heads, rows, head_dim] and contiguous. Rows that no sequence reads may be
  // uninitialised. The caller must have applied any window to `reads`.
  virtual at::Tensor Attend(const at::Tensor& q, const at::Tensor& keys, const at::Tensor& values,
                            const CacheReads& reads, const AttentionOptions& options) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
