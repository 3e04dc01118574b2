// The extension point for update rules.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"
#include "framework/compute/kernels/update_guard.h"
#include "framework/core/base/range.h"

namespace keel {

// The elements of one parameter that this rank updates: all of its part, unless replicas share the
// work. Both tensors are flat, and float32 or wider.
struct OwnedSlice {
  const Parameter* parameter = nullptr;
  Range elements;  // Of the rank's part, flattened.
  at::Tensor value;
  at::Tensor grad;
};

// An update must work element by element, so that it is the same however parameters are sliced.
class Optimizer {
 public:
  static constexpr std::string_view kKind = "optimizer";

  // The tensors that it updates, by name. A checkpoint reads them, and resuming writes to them.
  struct State {
    std::map<std::string, std::vector<at::Tensor>> per_weight;  // Like the slices' values.
    std::map<std::string, at::Tensor> counters;                 // Scalars, the same on all ranks.
  };

  using Guard = UpdateGuard;

  virtual ~Optimizer() = default;

  // Given the same slices every time.
  virtual void Step(const std::vector<OwnedSlice>& slices, double rate) = 0;

  // How many numbers it keeps for each weight.
  virtual int state_size() const = 0;

  // Makes the state if no step has yet. Where it has fewer than state_size() entries for each
  // weight, a run cannot be resumed.
  virtual State GetState(const std::vector<OwnedSlice>& /*slices*/) { return {}; }

  // What the engine calls. This one waits for the device, and then clips and calls Step.
  virtual void GuardedStep(const std::vector<OwnedSlice>& slices, double rate, const Guard& guard) {
    if (guard.skip.item<bool>()) return;
    for (const OwnedSlice& slice : slices) {
      if (guard.scale.defined()) slice.grad.mul_(guard.scale);
    }
    Step(slices, rate);
  }
};

}  // namespace keel
