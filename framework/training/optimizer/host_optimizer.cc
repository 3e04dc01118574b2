#include "framework/training/optimizer/host_optimizer.h"

#include <utility>

#include <ATen/ATen.h>

#include "framework/training/optimizer/skipping_optimizer.h"

namespace keel {
namespace {

class HostOptimizer : public SkippingOptimizer {
 public:
  explicit HostOptimizer(std::shared_ptr<Optimizer> inner) : inner_(std::move(inner)) {}

  void GuardedStep(const std::vector<OwnedSlice>& slices, double rate,
                   const Guard& guard) override {
    GetState(slices);
    for (size_t i = 0; i < slices.size(); ++i) copies_[i].grad.copy_(slices[i].grad);
    inner_->GuardedStep(
        copies_, rate, {guard.skip.cpu(), guard.scale.defined() ? guard.scale.cpu() : guard.scale});
    for (size_t i = 0; i < slices.size(); ++i) slices[i].value.copy_(copies_[i].value);
  }

  State GetState(const std::vector<OwnedSlice>& slices) override {
    for (size_t i = copies_.size(); i < slices.size(); ++i) {
      const at::Tensor value = slices[i].value.cpu();
      copies_.push_back({slices[i].parameter, slices[i].elements, value, at::empty_like(value)});
    }
    return inner_->GetState(copies_);
  }

  // Few processors have a quick bfloat16 matmul.
  void SetPlacement(const OptimizerPlacement& placement) override {
    OptimizerPlacement on_host = placement;
    on_host.compute_type = c10::promoteTypes(placement.compute_type, at::kFloat);
    inner_->SetPlacement(on_host);
  }

  int state_size() const override { return inner_->state_size(); }

 private:
  std::shared_ptr<Optimizer> inner_;
  std::vector<OwnedSlice> copies_;
};

}  // namespace

std::shared_ptr<Optimizer> OnHost(std::shared_ptr<Optimizer> optimizer) {
  return std::make_shared<HostOptimizer>(std::move(optimizer));
}

}  // namespace keel
