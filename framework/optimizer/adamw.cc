// Adam with decoupled weight decay, through ATen's fused kernel.

#include <ATen/ATen.h>

#include "framework/optimizer/skipping_optimizer.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

class AdamW : public SkippingOptimizer {
 public:
  explicit AdamW(Options& options)
      : betas_(options.Numbers("betas", {0.9, 0.999}, "The decay of the two running averages")),
        eps_(options.Positive("eps", 1e-8, "Added to the denominator")),
        weight_decay_(options.NonNegative("weight_decay", 0, "Never on norm weights or biases")) {
    for (const double beta : betas_) {
      if (beta < 0 || beta >= 1) options.Refuse("betas", "must each be at least 0 and below 1");
    }
  }

  void StepUnless(const at::Tensor& skip, const std::vector<OwnedSlice>& slices,
                  double rate) override {
    GetState(slices);
    steps_.add_(skip.logical_not());
    const at::Tensor found_inf = skip.to(at::kFloat);
    for (size_t i = 0; i < slices.size(); ++i) {
      if (slices[i].elements.empty()) continue;
      at::_fused_adamw_(slices[i].value, slices[i].grad, means_[i], squares_[i], {}, steps_, rate,
                        betas_[0], betas_[1], slices[i].parameter->decays() ? weight_decay_ : 0,
                        eps_, /*amsgrad=*/false, /*maximize=*/false, /*grad_scale=*/{}, found_inf);
    }
  }

  State GetState(const std::vector<OwnedSlice>& slices) override {
    if (!steps_.defined()) {
      steps_ = at::zeros({}, slices.front().value.options().dtype(at::kFloat));
      means_ = ZerosLike(slices);
      squares_ = ZerosLike(slices);
    }
    return {{{"mean", means_}, {"square", squares_}}, {{"steps", steps_}}};
  }

  int state_size() const override { return 2; }

 private:
  std::vector<double> betas_;
  double eps_;
  double weight_decay_;

  at::Tensor steps_;  // Those that were not skipped.
  std::vector<at::Tensor> means_;
  std::vector<at::Tensor> squares_;
};
KEEL_REGISTER(Optimizer, "adamw", AdamW, "Adam with decoupled weight decay");

}  // namespace
}  // namespace keel
