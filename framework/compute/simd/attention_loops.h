// SIMD loops that compute flash attention for one head over one block, in float32.
#pragma once

#include <cstdint>

namespace keel {

class AttentionLoops {
 public:
  // The head size must be a multiple of this.
  static constexpr int64_t kSizeUnit = 16;
  // A causal block's keys are taken this many at a time, counted from its first. So a query's
  // result does not depend on which other queries are computed with it.
  static constexpr int64_t kKeysOfTile = 96;

  // A matrix with one row for each token. The rows start `stride` elements apart.
  struct Rows {
    float* operator[](int64_t token) const { return data + token * stride; }

    float* data = nullptr;
    int64_t stride = 0;
  };

  // A causal block is square, and overwrites `output` and `log_sum_exp`. A non-causal block is
  // merged into them. A reversed block is square too, and its query i sees the keys from i on.
  struct Block {
    int64_t keys = 0;  // The number of keys.
    int64_t size = 0;  // The head size.
    bool causal = false;
    bool reversed = false;
    float scale = 1;
    float soft_cap = 0;  // 0 means none.
    Rows q, k, v;
    Rows output, log_sum_exp;
    // Only the block's queries in [first_query, end_query) are computed.
    int64_t first_query = 0;
    int64_t end_query = 0;
    int64_t window = 0;  // If above 0, a query of a causal block sees only its last `window` keys.
  };

  // Backward reads the gradient `output`, and adds to the gradients `q`, `k` and `v`.
  struct Grads {
    Rows output;
    Rows q, k, v;
  };

  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const AttentionLoops& Best();

  virtual ~AttentionLoops() = default;

  virtual void Forward(const Block& block) const = 0;
  // The block's `output` and `log_sum_exp` must be the final ones, merged over all blocks of its
  // queries.
  virtual void Backward(const Block& block, const Grads& grads) const = 0;
};

}  // namespace keel
