// A self-test that compares a back end's collectives with known results.
#pragma once

#include "framework/compute/collectives/group.h"
#include "framework/core/base/status.h"

namespace keel {

// Runs each collective in several dtypes on `device`. All `size` ranks must call this together. The
// error names the first collective that gave a wrong result on this rank.
absl::Status CheckCollectives(Communicator& communicator, int rank, int size, c10::Device device);

}  // namespace keel
