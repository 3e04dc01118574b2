#include "framework/compute/simd/layer_loops.h"

#include <cmath>

#include "framework/compute/simd/instruction_set.h"

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/layer_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats Sigmoid(Floats x) {
  return All(1) / (All(1) + Exp(hn::Min(hn::Neg(x), All(80))));
}

class Loops : public LayerLoops {
 public:
  float Norm(const float* x, const float* weight, float eps, int64_t width,
             float* y) const override {
    Floats squares = All(0);
    Across(width, [&](auto at) HWY_ATTR { squares = hn::MulAdd(at.Load(x), at.Load(x), squares); });
    const float scale = 1 / std::sqrt(SumOf(squares) / static_cast<float>(width) + eps);
    Across(width,
           [&](auto at) HWY_ATTR { at.Store(at.Load(x) * All(scale) * at.Load(weight), y); });
    return scale;
  }

  void NormBackward(const float* grad, const float* x, float scale, const float* weight,
                    int64_t width, float* x_grad, float* weight_grad) const override {
    Floats sum = All(0);
    Across(width, [&](auto at) HWY_ATTR {
      const Floats product = at.Load(x) * All(scale) * at.Load(grad);
      at.Store(at.Load(weight_grad) + product, weight_grad);
      sum = hn::MulAdd(product, at.Load(weight), sum);
    });
    const Floats along = All(SumOf(sum) / static_cast<float>(width) * scale);
    Across(width, [&](auto at) HWY_ATTR {
      at.Store(hn::NegMulAdd(at.Load(x), along, at.Load(grad) * at.Load(weight)) * All(scale),
               x_grad);
    });
  }

  void SwiGlu(const float* gate_and_up, int64_t width, float* y) const override {
    Across(width, [&](auto at) HWY_ATTR {
      const Floats gate = at.Load(gate_and_up);
      at.Store(gate * Sigmoid(gate) * at.Load(gate_and_up + width), y);
    });
  }

  void SwiGluBackward(const float* grad, const float* gate_and_up, int64_t width,
                      float* input_grad) const override {
    Across(width, [&](auto at) HWY_ATTR {
      const Floats gate = at.Load(gate_and_up);
      const Floats sigmoid = Sigmoid(gate);
      const Floats gated_grad = at.Load(grad) * sigmoid;
      at.Store(
          gated_grad * at.Load(gate_and_up + width) * hn::MulAdd(gate, All(1) - sigmoid, All(1)),
          input_grad);
      at.Store(gated_grad * gate, input_grad + width);
    });
  }

  void AddScaled(const float* x, float factor, int64_t width, float* y) const override {
    Across(width,
           [&](auto at) HWY_ATTR { at.Store(hn::MulAdd(at.Load(x), All(factor), at.Load(y)), y); });
  }

  float Dot(const float* a, const float* b, int64_t width) const override {
    Floats sum = All(0);
    Across(width, [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.Load(a), at.Load(b), sum); });
    return SumOf(sum);
  }

  void Turn(const float* x, const float* cos, const float* sin, float direction, int64_t half,
            float* y) const override {
    Across(half, [&](auto at) HWY_ATTR {
      const Floats first = at.Load(x);
      const Floats second = at.Load(x + half);
      const Floats turn = at.Load(sin) * All(direction);
      at.Store(hn::NegMulAdd(second, turn, first * at.Load(cos)), y);
      at.Store(hn::MulAdd(first, turn, second * at.Load(cos)), y + half);
    });
  }
};

}  // namespace

const LayerLoops& GetLayerLoops() {
  static const Loops loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetLayerLoops);
const LayerLoops& LayerLoops::Best() { return KEEL_LIMITED_DISPATCH(GetLayerLoops)(); }

}  // namespace keel
#endif
