// A back end's calls against values that are known beforehand.
#pragma once

#include "framework/compute/collectives/group.h"
#include "framework/core/base/status.h"

namespace keel {

// All `size` ranks call it together. The error names the first call that is wrong.
absl::Status CheckCollectives(Communicator& communicator, int rank, int size, c10::Device device);

}  // namespace keel
