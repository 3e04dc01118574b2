// Puts a parameter together from the ranks' slices.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/training/engine/model_runner.h"

namespace keel {

// One whole parameter; `field` is &OwnedSlice::value or &OwnedSlice::grad. All ranks call this
// together.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field);

}  // namespace keel
