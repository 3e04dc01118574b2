// An optimizer that divides the parameters among other optimizers.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "framework/training/optimizer/optimizer.h"

namespace keel {

class PartitionedOptimizer : public Optimizer {
 public:
  struct Part {
    std::shared_ptr<Optimizer> optimizer;
    // A parameter goes to the first part that takes it. The last part must take them all.
    std::function<bool(const Parameter&)> takes;
    double rate_scale = 1;
    std::string counter_prefix;  // It tells this part's counters from the others' in a checkpoint.
  };

  explicit PartitionedOptimizer(std::vector<Part> parts) : parts_(std::move(parts)) {}

  void Step(const std::vector<OwnedSlice>& slices, double rate) override;
  void GuardedStep(const std::vector<OwnedSlice>& slices, double rate, const Guard& guard) override;
  State GetState(const std::vector<OwnedSlice>& slices) override;
  void SetPlacement(const OptimizerPlacement& placement) override;

  int state_size() const override { return parts_.back().optimizer->state_size(); }
  int linear_state_size() const override { return parts_.front().optimizer->linear_state_size(); }

 private:
  struct Share {
    std::vector<OwnedSlice> slices;
    std::vector<size_t> indices;  // Their places among all slices. An EmptySlice has none.
  };

  void Divide(const std::vector<OwnedSlice>& slices);

  std::vector<Part> parts_;
  std::vector<Share> shares_;  // One for each part.
};

}  // namespace keel
