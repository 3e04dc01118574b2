// Adam with decoupled weight decay, through ATen's fused kernel.

#include <ATen/ATen.h>

#include "framework/optimizer/optimizer.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

class AdamW : public Optimizer {
 public:
  explicit AdamW(Options& options)
      : betas_(options.Numbers("betas", {0.9, 0.999}, "The decay of the two running averages")),
        eps_(options.Positive("eps", 1e-8, "Added to the denominator")),
        weight_decay_(options.NonNegative("weight_decay", 0, "Never on norm weights or biases")) {
    for (const double beta : betas_) {
      if (beta < 0 || beta >= 1) options.Refuse("betas", "must each be at least 0 and below 1");
    }
  }

  void Step(const std::vector<OwnedSlice>& slices, double rate) override {
    for (size_t i = means_.size(); i < slices.size(); ++i) {
      means_.push_back(at::zeros_like(slices[i].value));
      squares_.push_back(at::zeros_like(slices[i].value));
    }
    const at::Tensor step = at::scalar_tensor(++steps_, at::kFloat);
    for (size_t i = 0; i < slices.size(); ++i) {
      if (slices[i].elements.empty()) continue;
      at::_fused_adamw_(slices[i].value, slices[i].grad, means_[i], squares_[i], {}, step, rate,
                        betas_[0], betas_[1], slices[i].parameter->decays() ? weight_decay_ : 0,
                        eps_, /*amsgrad=*/false, /*maximize=*/false);
    }
  }

  int state_size() const override { return 2; }

 private:
  std::vector<double> betas_;
  double eps_;
  double weight_decay_;

  int64_t steps_ = 0;
  std::vector<at::Tensor> means_;
  std::vector<at::Tensor> squares_;
};
KEEL_REGISTER(Optimizer, "adamw", AdamW, "Adam with decoupled weight decay");

}  // namespace
}  // namespace keel
