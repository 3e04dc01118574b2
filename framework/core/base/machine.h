// The cores and memory that are available to this process.
#pragma once

#include <cstdint>
#include <vector>

namespace keel {

// Returns the numbers of the cores on which this process may run, in ascending order.
std::vector<int> CoresInAffinityMask();

// Returns how many cores the affinity mask and the cgroups' quotas allow, which is at least 1.
int AvailableCores();

// Returns the memory that can still be allocated without swapping or passing a cgroup's limit.
int64_t AvailableMemoryBytes();

// Returns the peak resident memory of this process.
int64_t PeakMemoryBytes();

}  // namespace keel
