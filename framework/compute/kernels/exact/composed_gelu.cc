// GELU for run.exact = "full". ATen's own rounds a tensor's last few elements unlike the others,
// and the operators that are used here do not.

#include <numbers>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/elementwise.h"
#include "framework/compute/kernels/exact/ordered_matmul.h"

namespace keel {
namespace {

class ComposedGelu : public ForFloats<GeluKernel> {
 public:
  at::Tensor Forward(const at::Tensor& x, bool uses_tanh) const override {
    return Sigmoidal(x, uses_tanh).add_(1).mul_(0.5).mul_(x);
  }

  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, bool uses_tanh) const override {
    const at::Tensor s = Sigmoidal(x, uses_tanh);
    const at::Tensor slope =
        uses_tanh ? (x * x).mul_(3 * kCubic).add_(1).mul_(1 - s * s) : (x * x).mul_(-0.5).exp_();
    return slope.mul_(kRootOfTwoOverPi).mul_(x).add_(s).add_(1).mul_(0.5).mul_(grad);
  }

 private:
  static constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715;

  // Returns erf(x / sqrt(2)), or its approximation.
  static at::Tensor Sigmoidal(const at::Tensor& x, bool uses_tanh) {
    if (!uses_tanh) return (x * (1 / std::numbers::sqrt2)).erf_();
    return (x * x).mul_(kCubic).add_(1).mul_(x).mul_(kRootOfTwoOverPi).tanh_();
  }
};
KEEL_REGISTER_KERNEL(GeluKernel, kExactKernel, ComposedGelu, c10::kCPU, -2);

}  // namespace
}  // namespace keel
