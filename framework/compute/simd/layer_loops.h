// The loops of a layer's cheap operations, for one token, in float32.
#pragma once

#include <cstdint>

namespace keel {

class LayerLoops {
 public:
  // For the widest vectors that this processor has.
  static const LayerLoops& Best();

  virtual ~LayerLoops() = default;

  // Returns the scale.
  virtual float Norm(const float* x, const float* weight, float eps, int64_t width,
                     float* y) const = 0;
  // Adds to `weight_grad`.
  virtual void NormBackward(const float* grad, const float* x, float scale, const float* weight,
                            int64_t width, float* x_grad, float* weight_grad) const = 0;

  // `gate_and_up` and its gradient have twice `width` numbers.
  virtual void SwiGlu(const float* gate_and_up, int64_t width, float* y) const = 0;
  virtual void SwiGluBackward(const float* grad, const float* gate_and_up, int64_t width,
                              float* input_grad) const = 0;

  // One head, of twice `half` numbers.
  virtual void Turn(const float* x, const float* cos, const float* sin, float direction,
                    int64_t half, float* y) const = 0;
};

}  // namespace keel
