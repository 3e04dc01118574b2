// Adapts the fused kernels in layer_math.h to tensors.
//
// The GPU, the CPU and the tests' mock device share all of this code. Each supplies a `Launcher`
// type with two static function templates:
//
//   T* Data<T>(const at::Tensor&)             returns the data, or null for an undefined tensor
//   void Run(const RowKernel&, int64_t rows)  runs the kernel on each of one or more rows
//
// A plugin may call a layer with any shapes and types that broadcast. Inputs that a fused kernel
// does not support fall back to the reference.
#pragma once

#include <algorithm>
#include <initializer_list>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/elementwise.h"
#include "framework/compute/kernels/rms_norm.h"
#include "framework/compute/simd/layer_math.h"
#include "framework/core/base/range.h"

namespace keel {

// Calls `launch<Stored, kPack>()`. `Stored` is the element type of the first tensor. `kPack`, the
// number of elements in a vector load, is a full pack if all `tensors` are aligned to one and all
// `sizes`, in elements, are multiples of one. Otherwise it is 1.
template <typename Launch>
void WithTypeAndPack(std::initializer_list<at::Tensor> tensors,
                     std::initializer_list<int64_t> sizes, const Launch& launch) {
  const auto with_type = [&]<typename Stored>() {
    const auto is_aligned = [](const at::Tensor& x) {
      return !x.defined() || reinterpret_cast<uintptr_t>(x.const_data_ptr()) % kFullPackBytes == 0;
    };
    const auto is_whole_packs = [](int64_t size) { return size % kFullPack<Stored> == 0; };
    if (std::ranges::all_of(tensors, is_aligned) && std::ranges::all_of(sizes, is_whole_packs))
      return launch.template operator()<Stored, kFullPack<Stored>>();
    launch.template operator()<Stored, 1>();
  };
  const at::ScalarType type = tensors.begin()->scalar_type();
  if (type == at::kBFloat16) return with_type.template operator()<at::BFloat16>();
  if (type == at::kFloat) return with_type.template operator()<float>();
  with_type.template operator()<double>();
}

// Returns whether `x` is contiguous, has this shape and type, and is on the device of `other`.
inline bool IsDense(const at::Tensor& x, at::IntArrayRef shape, at::ScalarType type,
                    const at::Tensor& other) {
  return x.sizes() == shape && x.scalar_type() == type && x.is_contiguous() &&
         x.device() == other.device();
}

template <typename Launcher>
class FusedSwiGlu : public SwiGluKernel {
 public:
  at::Tensor Forward(const at::Tensor& gate_and_up) const override {
    if (!Supports(gate_and_up)) return SwiGluKernel::Forward(gate_and_up);
    const auto width = static_cast<int>(gate_and_up.size(1) / 2);
    at::Tensor y = gate_and_up.new_empty({gate_and_up.size(0), width});
    WithTypeAndPack({gate_and_up}, {width}, [&]<typename Stored, int kPack>() {
      const auto data = Launcher::template Data<Stored>;
      Launcher::Run(SwiGluForward<Stored, kPack>{data(gate_and_up), data(y), width}, y.size(0));
    });
    return y;
  }

  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& gate_and_up) const override {
    if (!Supports(gate_and_up)) return SwiGluKernel::Backward(grad, gate_and_up);
    const auto width = static_cast<int>(grad.size(1));
    at::Tensor input_grad = at::empty_like(gate_and_up);
    WithTypeAndPack({gate_and_up, grad}, {width}, [&]<typename Stored, int kPack>() {
      const auto data = Launcher::template Data<Stored>;
      Launcher::Run(
          SwiGluBackward<Stored, kPack>{data(grad), data(gate_and_up), data(input_grad), width},
          grad.size(0));
    });
    return input_grad;
  }

 private:
  static bool Supports(const at::Tensor& x) {
    return x.dim() == 2 && x.numel() > 0 && x.size(1) % 2 == 0;
  }
};

template <typename Launcher>
class FusedRotary : public RotaryKernel {
 public:
  at::Tensor Turn(const at::Tensor& x, int64_t rotated_heads, const Rotation& rotation,
                  int direction) const override {
    const auto half = static_cast<int>(x.size(-1) / 2);
    const auto is_usual = [&](const at::Tensor& angles) {
      return IsDense(angles, {x.size(0), 1, half}, WideType(x.scalar_type()), x);
    };
    if (x.dim() != 3 || x.numel() == 0 || x.size(2) % 2 != 0 || x.stride(2) != 1 ||
        !is_usual(rotation.cos) || !is_usual(rotation.sin))
      return RotaryKernel::Turn(x, rotated_heads, rotation, direction);
    at::Tensor y = x.new_empty(x.sizes());
    const auto launch = [&]<typename Stored, int kPack>() {
      const auto data = Launcher::template Data<Stored>;
      const auto wide_data = Launcher::template Data<WideOf<Stored>>;
      Launcher::Run(RotateHeads<Stored, kPack>{.x = data(x),
                                               .token_stride = x.stride(0),
                                               .head_stride = x.stride(1),
                                               .cos = wide_data(rotation.cos),
                                               .sin = wide_data(rotation.sin),
                                               .y = data(y),
                                               .heads = static_cast<int>(x.size(1)),
                                               .rotated_heads = static_cast<int>(rotated_heads),
                                               .half = half,
                                               .direction = static_cast<WideOf<Stored>>(direction)},
                    x.size(0));
    };
    WithTypeAndPack({x, rotation.cos, rotation.sin}, {half, x.stride(0), x.stride(1)}, launch);
    return y;
  }
};

template <typename Launcher>
class FusedRmsNorm : public NormKernel {
 public:
  Normed Forward(const at::Tensor& x, const at::Tensor& weight, double eps) const override {
    if (!Supports(x, weight)) return NormKernel::Forward(x, weight, eps);
    return LaunchForward(x, {}, weight, eps).normed;
  }

  Summed AddAndForward(const at::Tensor& x, const at::Tensor& addend, const at::Tensor& weight,
                       double eps) const override {
    if (!Supports(x, weight)) return NormKernel::AddAndForward(x, addend, weight, eps);
    return LaunchForward(x, addend, weight, eps);
  }

  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& scale,
                      const at::Tensor& weight, const at::Tensor& weight_grad) const override {
    if (!Supports(x, weight)) return NormKernel::Backward(grad, x, scale, weight, weight_grad);
    return BackwardAndAdd(grad, x, scale, weight, weight_grad, {});
  }

  at::Tensor BackwardAndAdd(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& scale,
                            const at::Tensor& weight, const at::Tensor& weight_grad,
                            const at::Tensor& residual_grad) const override {
    if (!Supports(x, weight))
      return NormKernel::BackwardAndAdd(grad, x, scale, weight, weight_grad, residual_grad);
    const int64_t tokens = x.size(0);
    const auto width = static_cast<int>(x.size(1));
    at::Tensor x_grad = at::empty_like(x);
    WithTypeAndPack({x, grad, residual_grad, weight}, {width}, [&]<typename Stored, int kPack>() {
      const auto data = Launcher::template Data<Stored>;
      const auto wide_data = Launcher::template Data<WideOf<Stored>>;
      Launcher::Run(
          RmsNormBackward<Stored, kPack>{data(grad), data(x), data(residual_grad), data(weight),
                                         wide_data(scale), data(x_grad), width},
          tokens);

      using Sums = RmsNormWeightSums<Stored, kPack>;
      const at::Tensor sums = scale.new_empty({DivideRoundingUp(tokens, Sums::kTileTokens), width});
      const Sums kernel = {data(grad), data(x), wide_data(scale), wide_data(sums), tokens, width};
      Launcher::Run(kernel, sums.size(0) * kernel.rows_per_tile());
      weight_grad.add_(sums.sum(0));
    });
    return x_grad;
  }

 private:
  static bool Supports(const at::Tensor& x, const at::Tensor& weight) {
    return x.dim() == 2 && IsDense(weight, x.size(1), x.scalar_type(), x);
  }

  static Summed LaunchForward(const at::Tensor& x, const at::Tensor& addend,
                              const at::Tensor& weight, double eps) {
    const at::Tensor sum = addend.defined() ? at::empty_like(x) : at::Tensor();
    const at::Tensor y = at::empty_like(x);
    const at::Tensor scale = x.new_empty({x.size(0), 1}, WideType(x.scalar_type()));
    const auto width = static_cast<int>(x.size(1));
    WithTypeAndPack({x, addend, weight}, {width}, [&]<typename Stored, int kPack>() {
      using Wide = WideOf<Stored>;
      const auto data = Launcher::template Data<Stored>;
      Launcher::Run(RmsNormForward<Stored, kPack>{data(x), data(addend), data(weight), data(sum),
                                                  data(y), Launcher::template Data<Wide>(scale),
                                                  width, static_cast<Wide>(eps)},
                    x.size(0));
    });
    return {sum, {y, scale}};
  }
};

}  // namespace keel
