// Starts a job's ranks as processes on this machine, and sees all of them end.
#pragma once

#include "framework/runtime/job/rank.h"

namespace keel {

// A Launcher. When one rank fails the others are killed; so are all if this process dies. The
// caller holds StopSignals: ranks that train are then asked to stop, and others are killed.
absl::Status LaunchLocalRanks(Task task, const Job& job);

// Whether this machine has the memory and the devices for the layout's ranks.
absl::Status CheckMemoryForRanks(const Settings& settings);

int ThreadsPerRank(const Settings& settings);

// Sets up the threads and the allocator of a process that will be a rank.
void PrepareRankProcess(const Settings& settings);

// For the watchdog: whether the device of that rank of this host has work queued.
std::function<bool()> DeviceProbe(const Settings& settings, int index_on_host);

}  // namespace keel
