// Lets a back end that supports only CPU tensors carry device tensors.
#pragma once

#include <memory>

#include "framework/compute/collectives/group.h"

namespace keel {

// Wraps `host` so that device tensors are copied to the CPU before each collective, and the results
// are copied back. Every such call synchronises with the device, so this is meant for checking
// layouts and not for speed.
std::shared_ptr<Communicator> ThroughHost(std::shared_ptr<Communicator> host);

}  // namespace keel
