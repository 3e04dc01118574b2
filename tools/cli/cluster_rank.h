// The process of one rank that torchrun or Slurm started.
#pragma once

#include "framework/runtime/job/rank.h"
#include "framework/runtime/launch/outside_launcher.h"

namespace keel {

// Returns only for an error that occurs before the ranks have connected. After that, it ends the
// process itself.
absl::Status RunClusterRank(Task task, Config config, const OutsideLaunch& launch);

}  // namespace keel
