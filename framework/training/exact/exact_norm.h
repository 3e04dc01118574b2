// The norm of the gradient in exact mode.
#pragma once

#include "framework/training/engine/model_runner.h"

namespace keel {

// Returns the norm of the whole gradient, given the largest magnitude in this rank's part of it.
// The norm is NaN, which skips the step, if that is out of range on any rank. All ranks must call
// this together, and it does not wait for the device.
at::Tensor ExactGradientNorm(const ModelRunner& runner, const at::Tensor& own_largest);

}  // namespace keel
