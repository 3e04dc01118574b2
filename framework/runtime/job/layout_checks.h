// Whether a layout suits the models and the machine.
#pragma once

#include <vector>

#include "framework/runtime/job/settings.h"

namespace keel {

// Whether the back end needs a device for each rank, as NCCL does.
bool NeedsDevicePerRank(const Settings& settings);
// Whether it does, and this host has too few for all of them.
bool LacksDevices(const Settings& settings);

// Whether models of these shapes can run on the settings' layout.
absl::Status CheckLayoutOf(const Settings& settings, const std::vector<ModelShape>& shapes);

}  // namespace keel
