// The Summation of exact mode. docs/exact.md explains its parts.
#pragma once

#include <memory>

#include "framework/training/engine/engine_settings.h"

namespace keel {

std::shared_ptr<const Summation> MakeSummation(Exactness exactness);

// Returns a GradientSync that lays the weights out in memory as `zero` does, also where there is no
// ZeRO. A library's matmul may round by where its operands lie, and by which are adjacent.
std::shared_ptr<const GradientSync> WithOneMemoryLayout(std::shared_ptr<const GradientSync> zero);

}  // namespace keel
