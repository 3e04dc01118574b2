// Fits the sizes that a config leaves open to the GPU that the job runs on.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/runtime/job/job.h"
#include "framework/training/planner/batch_sizes.h"

namespace keel {

// The job if every sequence had `length` tokens, all of them scored. A group of rollouts counts as
// one sequence, since it can be cut. `multiprocessors` are those of its GPU, and 0 on a CPU.
JobSize SizeAtLength(const Job& job, int64_t length, int multiprocessors);

// What each rank may take of its GPU: run.memory_gib, or else all of it, divided among the ranks of
// this host that share it. It never depends on what is free, so a resumed run gets the same sizes.
double DeviceBytesPerRank(const Settings& settings);

// On a GPU, chooses the open sizes for the job's data. The choice goes into the job's settings and
// its resolved config, so that every rank and the run folder have it, and into a note for the user.
absl::Status SizeForDevice(const Dataset& rows, Config& config, Job& job);

}  // namespace keel
