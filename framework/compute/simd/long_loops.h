// The loops over the longest rows, in float32: a token's logits, and the parameters.
#pragma once

#include <cstdint>

#include "framework/compute/simd/softmax_math.h"

namespace keel {

class LongLoops {
 public:
  // For the widest vectors that this processor has.
  static const LongLoops& Best();

  virtual ~LongLoops() = default;

  virtual RowSums<float> SumLogits(const float* logits, int64_t size) const = 0;
  // In place.
  virtual void DifferentiateLogits(float* logits, int64_t size, const RowGrads<float>& row_grads,
                                   int64_t target) const = 0;

  // For up to some thousands of numbers, beyond which a float32 sum loses its small terms.
  virtual float SumSquares(const float* x, int64_t size) const = 0;

  struct Adam {
    float grad_scale;
    float mean_share;    // 1 - beta1
    float square_share;  // 1 - beta2
    float kept;          // Of a weight, after its decay.
    float step_size;     // The rate over the mean's bias correction.
    float root_scale;    // 1 over the root of the square's.
    float eps;
  };
  virtual void UpdateAdam(const Adam& adam, const float* grad, int64_t size, float* value,
                          float* mean, float* square) const = 0;
};

}  // namespace keel
