// Starts a job's ranks as processes on this machine, and waits for all of them to end.
#pragma once

#include "framework/runtime/job/rank.h"

namespace keel {

// A Launcher that runs each rank as a process. When one rank fails, the others are killed, and all
// are killed if this process dies. The caller must hold a StopSignals. On a stop signal, ranks that
// are training are asked to stop, and ranks with any other task are killed.
absl::Status LaunchLocalRanks(Task task, const Job& job);

// Returns an error unless this machine has the memory and the devices for the layout's ranks.
absl::Status CheckHostFitsRanks(const Settings& settings);

int ThreadsPerRank(const Settings& settings);

// Sets up the threads and the allocator of a process that will be a rank.
void PrepareRankProcess(const Settings& settings);

// Returns a function that tells the watchdog whether this local rank's device has work queued.
std::function<bool()> DeviceProbe(const Settings& settings, int index_on_host);

// Runs the ranks as threads of this process. If a signal asks it to stop, it returns at once and
// leaves them running, so the caller must then exit without running static destructors.
absl::Status LaunchThreadsUntilAsked(Task task, const Job& job);

}  // namespace keel
