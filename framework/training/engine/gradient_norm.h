// The norm of the whole gradient, and clipping by it.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/training/engine/model_runner.h"

namespace keel {

// The norm of the whole gradient, each element counted once. A float64 scalar on the device. All
// ranks call this together.
at::Tensor GradientNorm(const ModelRunner& runner);

// Skips a step whose norm is not finite, and scales one that is above `limit` as PyTorch's
// clip_grad_norm_ does. A limit of 0 is none. It is no collective.
Optimizer::Guard GuardOf(const at::Tensor& norm, double limit);

}  // namespace keel
