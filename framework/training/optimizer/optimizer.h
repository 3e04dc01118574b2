// The extension point for optimizers.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/parameter.h"
#include "framework/compute/kernels/update_guard.h"
#include "framework/core/base/range.h"

namespace keel {

// The elements of one parameter that this rank updates. They are the rank's whole tp shard, unless
// ZeRO divides that among the replicas. Both tensors are flat, and float32 or wider.
struct OwnedSlice {
  const Parameter* parameter = nullptr;
  Range elements;  // Indices into the rank's flattened tp shard.
  at::Tensor value;
  at::Tensor grad;
};

// Tells an optimizer which other ranks hold the parameters of its slices.
struct OptimizerPlacement {
  Group tp;
  Group replicas;  // Under ZeRO they divide a tp shard, and otherwise each holds all of it.
  at::ScalarType compute_type = at::kFloat;  // The run's dtype.
  Group expert_replicas;  // This takes the place of `replicas` for the weights of an expert.
  bool is_exact = false;  // Whether an element must be rounded alike wherever it lies in a slice.
};

// An update must not depend on how parameters are sharded. So it is elementwise, unless the
// optimizer puts whole parameters together itself. A slice may be empty.
class Optimizer {
 public:
  static constexpr std::string_view kKind = "optimizer";

  // The optimizer's own state tensors, by name. Saving a checkpoint reads them, and resuming writes
  // to them in place.
  struct State {
    // Each tensor is shaped like its slice's value, or undefined if the slice has no such state.
    std::map<std::string, std::vector<at::Tensor>> per_weight;
    std::map<std::string, at::Tensor> counters;  // Scalars, the same on all ranks.
  };

  using Guard = UpdateGuard;

  virtual ~Optimizer() = default;

  // Updates the slices' values in place, with the learning rate `rate`. Every call receives the
  // same slices.
  virtual void Step(const std::vector<OwnedSlice>& slices, double rate) = 0;

  // Returns how many state values the optimizer keeps for each weight, such as 2 for Adam.
  virtual int state_size() const = 0;

  // Returns the state, and allocates it if no step has yet. If `per_weight` has fewer than
  // state_size() entries, a run cannot be resumed.
  virtual State GetState(const std::vector<OwnedSlice>& /*slices*/) { return {}; }

  // The engine calls this method. The default synchronises with the device to read `guard.skip`,
  // and unless the step is skipped, clips the gradients and calls Step. Override it to avoid that
  // synchronisation.
  virtual void GuardedStep(const std::vector<OwnedSlice>& slices, double rate, const Guard& guard) {
    if (guard.skip.item<bool>()) return;
    for (const OwnedSlice& slice : slices) {
      if (guard.scale.defined()) slice.grad.mul_(guard.scale);
    }
    Step(slices, rate);
  }

  // Called once, before any other call that takes slices.
  virtual void SetPlacement(const OptimizerPlacement& /*placement*/) {}

  // Like state_size(), for the weights of linear layers. It is used only for estimates.
  virtual int linear_state_size() const { return state_size(); }
};

}  // namespace keel
