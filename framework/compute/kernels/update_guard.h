// How the norm of the whole gradient limits an optimizer step.
#pragma once

#include <ATen/core/Tensor.h>

namespace keel {

// Scalars on the device, so that the host need not wait for the norm.
struct UpdateGuard {
  at::Tensor skip;   // Bool. If it is true, nothing may change.
  at::Tensor scale;  // Float64: the gradients are multiplied by this. Undefined without clipping.
};

}  // namespace keel
