// The source of a model's initial weights.
#pragma once

#include <cstdint>
#include <functional>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// Returns this rank's shard of a parameter, in any floating-point type. The caller must copy it at
// once.
using WeightSource = std::function<at::Tensor(const Parameter&)>;

// Initialises weights randomly, in float32. Each element depends only on the seed, the parameter's
// name and the element's index, so every layout gets the same weights.
WeightSource RandomWeights(uint64_t seed);

}  // namespace keel
