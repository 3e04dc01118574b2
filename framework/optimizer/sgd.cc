// Gradient descent as PyTorch defines it: weight decay joins the gradient, before the momentum.

#include <ATen/ATen.h>

#include "framework/optimizer/optimizer.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

class Sgd : public Optimizer {
 public:
  explicit Sgd(Options& options)
      : momentum_(options.Fraction("momentum", 0, "How much of the last direction is kept")),
        weight_decay_(options.NonNegative("weight_decay", 0, "Never on norm weights or biases")) {}

  void Step(const std::vector<OwnedSlice>& slices, double rate) override {
    for (size_t i = 0; i < slices.size(); ++i) {
      const OwnedSlice& slice = slices[i];
      at::Tensor direction = slice.grad;
      if (weight_decay_ > 0 && slice.parameter->decays())
        direction.add_(slice.value, weight_decay_);
      if (momentum_ > 0) {
        if (i == velocities_.size()) velocities_.push_back(at::zeros_like(slice.value));
        direction = at::add_out(velocities_[i], direction, velocities_[i], momentum_);
      }
      slice.value.add_(direction, -rate);
    }
  }

  int state_size() const override { return momentum_ > 0 ? 1 : 0; }

 private:
  double momentum_;
  double weight_decay_;
  std::vector<at::Tensor> velocities_;
};
KEEL_REGISTER(Optimizer, "sgd", Sgd, "Gradient descent, with optional momentum");

}  // namespace
}  // namespace keel
