// RMSNorm, SwiGLU and the rotary embedding as multithreaded SIMD kernels for the CPU.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/elementwise.h"
#include "framework/compute/kernels/rms_norm.h"
#include "framework/compute/simd/layer_loops.h"

namespace keel {
namespace {

class VectorNorm : public ForFloats<NormKernel> {
 public:
  Normed Forward(const at::Tensor& x, const at::Tensor& weight, double eps) const override {
    if (!Supports(x, weight)) return NormKernel::Forward(x, weight, eps);
    const Normed normed = {at::empty_like(x), x.new_empty({x.size(0), 1})};
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows in(x), y(normed.y), scale(normed.scale), weights(weight);
    OnThreadsByRow(x.size(0), x.size(1), [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i)
        *scale[i] = loops.Norm(in[i], weights[0], static_cast<float>(eps), x.size(1), y[i]);
    });
    return normed;
  }

  // Each group of kRowsPerTask tokens has its own partial sum of the weight's gradient, so that the
  // result does not depend on the number of threads.
  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& scale,
                      const at::Tensor& weight, const at::Tensor& weight_grad) const override {
    if (!Supports(x, weight)) return NormKernel::Backward(grad, x, scale, weight, weight_grad);
    constexpr int64_t kRowsPerTask = 32;
    const int64_t width = x.size(1);
    at::Tensor x_grad = at::empty_like(x);
    const at::Tensor partial = x.new_zeros({DivideRoundingUp(x.size(0), kRowsPerTask), width});
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows grads(grad), in(x), scales(scale), weights(weight), out(x_grad), sums(partial);
    OnThreadsByRow(partial.size(0), kRowsPerTask * width, [&](Range tasks) {
      for (int64_t i = tasks.begin * kRowsPerTask;
           i < std::min(tasks.end * kRowsPerTask, x.size(0)); ++i)
        loops.NormBackward(grads[i], in[i], *scales[i], weights[0], width, out[i],
                           sums[i / kRowsPerTask]);
    });
    weight_grad.add_(partial.sum(0));
    return x_grad;
  }

 private:
  // A plugin may pass any shapes and types that broadcast. Unusual ones go to the reference.
  static bool Supports(const at::Tensor& x, const at::Tensor& weight) {
    return x.dim() == 2 && weight.sizes() == x.sizes().slice(1) && weight.is_contiguous() &&
           weight.scalar_type() == at::kFloat;
  }
};
KEEL_REGISTER_KERNEL(NormKernel, "vector", VectorNorm, c10::kCPU, 2);

class VectorSwiGlu : public ForFloats<SwiGluKernel> {
 public:
  at::Tensor Forward(const at::Tensor& gate_and_up) const override {
    if (gate_and_up.dim() != 2) return SwiGluKernel::Forward(gate_and_up);
    const int64_t width = gate_and_up.size(1) / 2;
    at::Tensor y = gate_and_up.new_empty({gate_and_up.size(0), width});
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows in(gate_and_up), out(y);
    OnThreadsByRow(y.size(0), width, [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i) loops.SwiGlu(in[i], width, out[i]);
    });
    return y;
  }

  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& gate_and_up) const override {
    if (gate_and_up.dim() != 2) return SwiGluKernel::Backward(grad, gate_and_up);
    at::Tensor input_grad = at::empty_like(gate_and_up);
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows grads(grad), in(gate_and_up), out(input_grad);
    OnThreadsByRow(grad.size(0), grad.size(1), [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i)
        loops.SwiGluBackward(grads[i], in[i], grad.size(1), out[i]);
    });
    return input_grad;
  }
};
KEEL_REGISTER_KERNEL(SwiGluKernel, "vector", VectorSwiGlu, c10::kCPU, 2);

class VectorRotary : public ForFloats<RotaryKernel> {
 public:
  at::Tensor Turn(const at::Tensor& x, int64_t rotated_heads, const Rotation& rotation,
                  int direction) const override {
    // A plugin's angles may be of any shape or type that broadcasts.
    const int64_t half = x.size(-1) / 2;
    const auto is_usual = [&](const at::Tensor& angles) {
      return angles.sizes() == at::IntArrayRef{x.size(0), 1, half} && angles.is_contiguous() &&
             angles.scalar_type() == at::kFloat;
    };
    if (x.dim() != 3 || x.stride(2) != 1 || !is_usual(rotation.cos) || !is_usual(rotation.sin))
      return RotaryKernel::Turn(x, rotated_heads, rotation, direction);
    at::Tensor y = x.new_empty(x.sizes());
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows in(x), cos(rotation.cos), sin(rotation.sin), out(y);
    const int64_t heads = x.size(1), head_stride = x.stride(1);
    OnThreadsByRow(x.size(0), heads * half, [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        for (int64_t head = 0; head < rotated_heads; ++head)
          loops.Turn(in[i] + head * head_stride, cos[i], sin[i], static_cast<float>(direction),
                     half, out[i] + head * 2 * half);
        for (int64_t head = rotated_heads; head < heads; ++head)
          std::copy_n(in[i] + head * head_stride, 2 * half, out[i] + head * 2 * half);
      }
    });
    return y;
  }
};
KEEL_REGISTER_KERNEL(RotaryKernel, "vector", VectorRotary, c10::kCPU, 2);

}  // namespace
}  // namespace keel
