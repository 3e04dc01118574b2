// AdamW through ATen's fused kernel, which on a GPU updates all slices in a few launches.

#include <ATen/ATen.h>

#include "framework/compute/kernels/update.h"

namespace keel {
namespace {

class AtenAdam : public AdamKernel {
 public:
  void Update(const Slices& slices, const Step& step) const override {
    // The fused kernel can clip by dividing the gradients, but its divisor must be float32.
    std::optional<at::Tensor> divisor;
    if (const at::Tensor& scale = step.guard.scale; scale.defined()) {
      if (slices.grads.front().scalar_type() == at::kFloat) {
        divisor = scale.reciprocal().to(at::kFloat);
      } else {
        at::_foreach_mul_(slices.grads, scale);
      }
    }
    at::_fused_adamw_(slices.values, slices.grads, slices.means, slices.squares, {},
                      std::vector(slices.values.size(), step.count), step.rate, step.beta1,
                      step.beta2, step.weight_decay, step.eps, /*amsgrad=*/false,
                      /*maximize=*/false, divisor,
                      /*found_inf=*/step.guard.skip.to(at::kFloat));
  }
};
KEEL_REGISTER_KERNEL(AdamKernel, "aten", AtenAdam, std::nullopt, 1);

}  // namespace
}  // namespace keel
