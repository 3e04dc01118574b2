// SGD as PyTorch defines it: weight decay is added to the gradient before momentum is applied.

#include <ATen/ATen.h>

#include "framework/core/registry/registry.h"
#include "framework/training/optimizer/float_option.h"
#include "framework/training/optimizer/multiply_add.h"
#include "framework/training/optimizer/skipping_optimizer.h"

namespace keel {
namespace {

class Sgd : public SkippingOptimizer {
 public:
  explicit Sgd(Options& options)
      : momentum_(options.Fraction("momentum", 0, "The momentum factor, as in torch.optim.SGD")),
        weight_decay_(NonNegativeFloat(
            options, "weight_decay", 0,
            "The L2 penalty added to the gradient; norm weights and biases are never decayed")) {}

  void GuardedStep(const std::vector<OwnedSlice>& slices, double rate,
                   const Guard& guard) override {
    const auto& [skip, scale] = guard;
    GetState(slices);
    for (size_t i = 0; i < slices.size(); ++i) {
      const OwnedSlice& slice = slices[i];
      const at::Tensor& direction = slice.grad;
      if (scale.defined()) direction.mul_(scale);
      if (weight_decay_ > 0 && slice.parameter->decays())
        math_.Add(direction, slice.value, weight_decay_);
      if (momentum_ > 0) {
        math_.Add(direction, velocities_[i], momentum_);
        at::where_out(velocities_[i], skip, velocities_[i], direction);
      }
      math_.Add(slice.value, direction.masked_fill_(skip, 0), -rate);
    }
  }

  State GetState(const std::vector<OwnedSlice>& slices) override {
    if (momentum_ == 0) return {};
    if (velocities_.empty()) velocities_ = ZerosLike(slices);
    return {{{"velocity", velocities_}}};
  }

  void SetPlacement(const OptimizerPlacement& placement) override {
    math_.is_fused = !placement.is_exact;
  }
  int state_size() const override { return momentum_ > 0 ? 1 : 0; }

 private:
  double momentum_;
  double weight_decay_;
  MultiplyAdd math_;
  std::vector<at::Tensor> velocities_;
};
KEEL_REGISTER(Optimizer, "sgd", Sgd, "Gradient descent, with optional momentum");

}  // namespace
}  // namespace keel
