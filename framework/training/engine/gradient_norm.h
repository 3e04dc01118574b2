// The norm of the whole gradient, and clipping by it.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/training/engine/model_runner.h"

namespace keel {

// Returns the global L2 norm of the gradient, as a float64 scalar on the device. An element that
// several ranks hold counts once. All ranks must call this together.
at::Tensor GradientNorm(const ModelRunner& runner);

// Returns a guard that skips the step if `norm` is not finite, and otherwise clips to `limit` as
// PyTorch's clip_grad_norm_ does. A limit of 0 turns clipping off. This does not communicate.
Optimizer::Guard GuardOf(const at::Tensor& norm, double limit);

}  // namespace keel
