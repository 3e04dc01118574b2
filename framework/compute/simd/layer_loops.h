// SIMD loops for RMSNorm, SwiGLU, experts' outputs and the rotary embedding. Each call handles one
// token, in float32.
#pragma once

#include <cstdint>

namespace keel {

class LayerLoops {
 public:
  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const LayerLoops& Best();

  virtual ~LayerLoops() = default;

  // Writes the RMSNorm of `x` to `y`, and returns the scale, 1 / sqrt(mean(x^2) + eps).
  virtual float Norm(const float* x, const float* weight, float eps, int64_t width,
                     float* y) const = 0;
  // Writes the input's gradient to `x_grad`, and adds the weight's gradient to `weight_grad`.
  virtual void NormBackward(const float* grad, const float* x, float scale, const float* weight,
                            int64_t width, float* x_grad, float* weight_grad) const = 0;

  // `gate_and_up` and `input_grad` have 2 * width elements.
  virtual void SwiGlu(const float* gate_and_up, int64_t width, float* y) const = 0;
  virtual void SwiGluBackward(const float* grad, const float* gate_and_up, int64_t width,
                              float* input_grad) const = 0;

  // Computes y += factor * x.
  virtual void AddScaled(const float* x, float factor, int64_t width, float* y) const = 0;
  virtual float Dot(const float* a, const float* b, int64_t width) const = 0;

  // Applies the rotary embedding to one head, which has 2 * half elements.
  virtual void Turn(const float* x, const float* cos, const float* sin, float direction,
                    int64_t half, float* y) const = 0;
};

}  // namespace keel
