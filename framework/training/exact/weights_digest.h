// A hash of the trained weights that does not depend on how they are sharded.
#pragma once

#include <cstdint>

#include "framework/training/engine/model_runner.h"

namespace keel {

// Returns the sum, in 48 bits, of a hash of each trained weight's bits, its parameter's name and
// its index there. A float64 holds that exactly. All ranks must call this together.
int64_t DigestOfWeights(const ModelRunner& runner);

}  // namespace keel
