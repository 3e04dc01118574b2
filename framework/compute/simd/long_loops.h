// SIMD loops over the longest arrays, in float32: a token's logits, and the parameters.
#pragma once

#include <cstdint>

#include "framework/compute/simd/softmax_math.h"

namespace keel {

class LongLoops {
 public:
  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const LongLoops& Best();

  virtual ~LongLoops() = default;

  virtual RowSums<float> SumLogits(const float* logits, int64_t size) const = 0;
  // Overwrites the logits with their gradient.
  virtual void DifferentiateLogits(float* logits, int64_t size, const RowGrads<float>& row_grads,
                                   int64_t target) const = 0;

  // `size` should be at most a few thousand, because a longer float32 sum loses its small terms.
  virtual float SumSquares(const float* x, int64_t size) const = 0;

  struct Adam {
    float grad_scale;
    float mean_share;    // 1 - beta1
    float square_share;  // 1 - beta2
    float kept;          // 1 - learning rate * weight decay
    float step_size;     // learning rate / (1 - beta1^step)
    float root_scale;    // 1 / sqrt(1 - beta2^step)
    float eps;
  };
  virtual void UpdateAdam(const Adam& adam, const float* grad, int64_t size, float* value,
                          float* mean, float* square) const = 0;
};

}  // namespace keel
