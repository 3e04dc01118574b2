// Whether a layout suits the models and the machine.
#pragma once

#include <vector>

#include "framework/runtime/job/settings.h"

namespace keel {

// Whether the back end needs a device for each rank, as NCCL does.
bool NeedsDevicePerRank(const Settings& settings);
// Whether the back end needs a device for each rank, and this host has fewer devices than ranks.
bool LacksDevices(const Settings& settings);

// Returns an error unless models of these shapes can run on the settings' layout.
absl::Status CheckLayoutOf(const Settings& settings, const std::vector<ModelShape>& shapes);

}  // namespace keel
