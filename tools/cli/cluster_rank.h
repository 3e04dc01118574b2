// The process of one rank that torchrun or Slurm started.
#pragma once

#include "framework/runtime/job/rank.h"
#include "framework/runtime/launch/outside_launcher.h"

namespace keel {

// It returns only with an error from before the ranks have met; after that, it ends the process.
absl::Status RunClusterRank(Task task, Config config, const OutsideLaunch& launch);

}  // namespace keel
