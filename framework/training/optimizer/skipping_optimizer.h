// The base class of the built-in optimizers.
#pragma once

#include <vector>

#include <ATen/ATen.h>

#include "framework/training/optimizer/optimizer.h"

namespace keel {

// An optimizer that overrides GuardedStep to skip and clip on the device, so that the host never
// has to synchronise with it.
class SkippingOptimizer : public Optimizer {
 public:
  void Step(const std::vector<OwnedSlice>& slices, double rate) final {
    GuardedStep(slices, rate, {at::zeros({}, slices.front().value.options().dtype(at::kBool))});
  }

 protected:
  static std::vector<at::Tensor> ZerosLike(const std::vector<OwnedSlice>& slices) {
    std::vector<at::Tensor> zeros;
    zeros.reserve(slices.size());
    for (const OwnedSlice& slice : slices) zeros.push_back(at::zeros_like(slice.value));
    return zeros;
  }
};

}  // namespace keel
