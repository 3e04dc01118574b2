// Lets the ranks that torchrun or Slurm started compare their GPUs.
#pragma once

#include "framework/runtime/job/settings.h"
#include "tools/cli/handshake.h"

namespace keel {

// Returns an error if ranks share a GPU, unless their back end allows it. Counting GPUs would not
// detect this, since Slurm may show each task only its own. If run.memory_gib is unset, this sets
// it to the smallest memory of any rank, so that all ranks choose the same batch sizes. All ranks
// must call it together.
absl::Status AgreeOnDevices(const Settings& settings, const OutsideLaunch& launch,
                            const Handshake& handshake, Config& config);

}  // namespace keel
