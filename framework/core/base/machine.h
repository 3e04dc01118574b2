// The cores and memory that are available to this process.
#pragma once

#include <cstdint>

namespace keel {

// Returns how many cores the affinity mask and the container's quota allow, which is at least 1.
int AvailableCores();

// Returns the memory that can still be allocated without swapping, capped at the container's limit.
int64_t AvailableMemoryBytes();

// Returns the peak resident memory of this process.
int64_t PeakMemoryBytes();

}  // namespace keel
