// Tells the optimizer to clip or skip a step, based on the global gradient norm.
#pragma once

#include <ATen/core/Tensor.h>

namespace keel {

// Both fields are scalars on the device, so that the host need not wait for the norm.
struct UpdateGuard {
  at::Tensor skip;   // Bool. If it is true, the optimizer must change nothing.
  at::Tensor scale;  // Float64. The factor for the gradients, or undefined without clipping.
};

}  // namespace keel
