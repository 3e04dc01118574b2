// The model as a whole, put together from the ranks' slices. All ranks call these together.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/engine/model_runner.h"

namespace keel {

// Of the ranks of a replica that hold the same elements, this is true on exactly one. It is no
// collective.
bool IsFirstCopy(const ModelRunner& runner, const Parameter& parameter);

// Sums the gradients of what several ranks of one replica hold: over tp for parameters that are not
// split, and over the ends of the pipeline for a tied table.
void SumGradientsOfCopies(const ModelRunner& runner);

// The norm of the whole gradient, each element counted once. A float64 scalar on the device.
at::Tensor GradientNorm(const ModelRunner& runner);

// Skips a step whose norm is not finite, and scales one that is above `limit` as PyTorch's
// clip_grad_norm_ does. A limit of 0 is none. It is no collective.
Optimizer::Guard GuardOf(const at::Tensor& norm, double limit);

// One whole parameter; `field` is &OwnedSlice::value or &OwnedSlice::grad.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field);

}  // namespace keel
