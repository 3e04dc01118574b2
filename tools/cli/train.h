// Training on this machine, and what a job on several shares with it.
#pragma once

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/job.h"

namespace keel {

// It starts the ranks, and starts them again after a failure as often as run.max_restarts allows.
absl::Status TrainLocally(Job& job);

// It adds a note to the job where the lock cannot be enforced.
absl::StatusOr<RunLock> LockRunFolder(Job& job);

void PrintWhereTheModelIs(const Job& job);

}  // namespace keel
