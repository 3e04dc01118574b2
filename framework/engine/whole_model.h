// Questions about the model as a whole, answered from the ranks' slices. All ranks ask together.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/engine/model_runner.h"

namespace keel {

// The norm of the whole gradient, each element counted once. A float64 scalar on the device.
at::Tensor GradientNorm(const ModelRunner& runner);

// Scales the gradients so that their norm is at most `limit`, as PyTorch's clip_grad_norm_ does.
void ClipGradients(const ModelRunner& runner, const at::Tensor& norm, double limit);

// One whole parameter; `field` is &OwnedSlice::value or &OwnedSlice::grad.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field);

}  // namespace keel
