// What this machine offers the process.
#pragma once

#include <cstdint>

namespace keel {

// The cores that the affinity mask and the container's quota allow. At least 1.
int AvailableCores();

// The memory that can still be taken without swapping or passing the container's limit.
int64_t AvailableMemoryBytes();

// The most memory that this process has held.
int64_t PeakMemoryBytes();

}  // namespace keel
