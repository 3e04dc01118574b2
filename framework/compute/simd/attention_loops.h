// Flash attention for one head over one block, in float32.
#pragma once

#include <cstdint>

namespace keel {

class AttentionLoops {
 public:
  // A head's size must be a multiple of this.
  static constexpr int64_t kSizeUnit = 16;

  // A row for each token, `stride` numbers apart.
  struct Rows {
    float* operator[](int64_t token) const { return data + token * stride; }

    float* data = nullptr;
    int64_t stride = 0;
  };

  // A causal block is square, and starts `output` and `log_sum_exp`. Another is merged into them.
  struct Block {
    int64_t keys = 0;
    int64_t size = 0;
    bool causal = false;
    Rows q, k, v;
    Rows output, log_sum_exp;
    // Only these of its queries are worked on.
    int64_t first_query = 0;
    int64_t end_query = 0;
  };

  // All but the first are added to.
  struct Grads {
    Rows output;
    Rows q, k, v;
  };

  // For the widest vectors that this processor has.
  static const AttentionLoops& Best();

  virtual ~AttentionLoops() = default;

  virtual void Forward(const Block& block) const = 0;
  // Its `output` and `log_sum_exp` are those of all of its queries' blocks.
  virtual void Backward(const Block& block, const Grads& grads) const = 0;
};

}  // namespace keel
