// The process of one rank that torchrun or Slurm started.
#pragma once

#include "framework/cluster/outside_launcher.h"
#include "framework/job/rank.h"

namespace keel {

// It returns only with an error from before the ranks have met; after that, it ends the process.
absl::Status RunClusterRank(Task task, Config config, const OutsideLaunch& launch);

}  // namespace keel
