// Training on this machine, and the helpers that multi-host training shares with it.
#pragma once

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/job.h"

namespace keel {

// Starts the ranks, and restarts them after a failure up to run.max_restarts times.
absl::Status TrainLocally(Job& job);

// Locks run.dir, and sets `job.owner`. If the file system cannot enforce the lock, it adds a note
// to the job.
absl::StatusOr<RunLock> LockRunFolder(Job& job);

void PrintWhereTheModelIs(const Job& job);

}  // namespace keel
