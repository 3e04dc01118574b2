// Adam with decoupled weight decay.

#include <ATen/ATen.h>

#include "framework/compute/kernels/update.h"
#include "framework/core/registry/registry.h"
#include "framework/training/optimizer/float_option.h"
#include "framework/training/optimizer/skipping_optimizer.h"

namespace keel {
namespace {

class AdamW : public SkippingOptimizer {
 public:
  explicit AdamW(Options& options)
      : betas_(options.Numbers(
            "betas", {0.9, 0.999},
            "The decay rates of the running averages of the gradient and of its square")),
        eps_(options.Positive(
            "eps", 1e-8, "The epsilon added to the update's denominator for numerical stability")),
        weight_decay_(NonNegativeFloat(
            options, "weight_decay", 0,
            "The decoupled weight decay; norm weights and biases are never decayed")) {
    for (const double beta : betas_) {
      if (beta < 0 || beta >= 1) options.Refuse("betas", "must each be at least 0 and below 1");
    }
  }

  void GuardedStep(const std::vector<OwnedSlice>& slices, double rate,
                   const Guard& guard) override {
    GetState(slices);
    steps_.add_(guard.skip.logical_not());
    for (const bool decays : {true, false}) {
      AdamKernel::Slices some;
      for (size_t i = 0; i < slices.size(); ++i) {
        if (slices[i].elements.empty() || slices[i].parameter->decays() != decays) continue;
        some.values.push_back(slices[i].value);
        some.grads.push_back(slices[i].grad);
        some.means.push_back(means_[i]);
        some.squares.push_back(squares_[i]);
      }
      if (some.values.empty()) continue;
      KernelFor<AdamKernel>(some.values.front())
          .Update(some,
                  {rate, betas_[0], betas_[1], eps_, decays ? weight_decay_ : 0, steps_, guard});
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

  at::Tensor steps_;  // The number of steps that were not skipped.
  std::vector<at::Tensor> means_;
  std::vector<at::Tensor> squares_;
};
KEEL_REGISTER(Optimizer, "adamw", AdamW, "Adam with decoupled weight decay");

}  // namespace
}  // namespace keel
