// Puts a parameter together from the ranks' slices.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/training/engine/model_runner.h"

namespace keel {

// Gathers a whole parameter or its gradient on every rank. `field` is &OwnedSlice::value or
// &OwnedSlice::grad. All ranks must call this together.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field);

}  // namespace keel
