// Runs any optimizer in host memory.
#pragma once

#include <memory>

#include "framework/training/optimizer/optimizer.h"

namespace keel {

// Returns an optimizer that copies each step's gradients to the host, runs `optimizer` there on a
// copy of the weights, and copies the new weights back. The device then holds none of its state.
// The weights are read from the device only at the first call, so they must be loaded by then.
std::shared_ptr<Optimizer> OnHost(std::shared_ptr<Optimizer> optimizer);

}  // namespace keel
