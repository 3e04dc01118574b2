// Carrying a device's tensors over a back end that knows only the host's.
#pragma once

#include <memory>

#include "framework/compute/collectives/group.h"

namespace keel {

// Each call waits for the device, so it is for checking layouts and not for speed.
std::shared_ptr<Communicator> ThroughHost(std::shared_ptr<Communicator> host);

}  // namespace keel
