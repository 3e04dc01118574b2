// Where a model's first weights come from.
#pragma once

#include <cstdint>
#include <functional>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// Gives this rank's part of a parameter, in any float type, to be copied at once.
using WeightSource = std::function<at::Tensor(const Parameter&)>;

// Each element is a function of the seed, the parameter's name and its own index, in float32.
WeightSource RandomWeights(uint64_t seed);

}  // namespace keel
