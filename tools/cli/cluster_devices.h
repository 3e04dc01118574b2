// What the ranks of an outside launcher must know about each other's GPUs.
#pragma once

#include "framework/runtime/job/settings.h"
#include "tools/cli/handshake.h"

namespace keel {

// Refuses ranks that share a GPU, unless their back end allows it. Counting GPUs would not do,
// since Slurm may show each task only its own. Sets run.memory_gib, if the config leaves it open,
// to the least that any rank has, so that all choose the same sizes. All ranks call it together.
absl::Status AgreeOnDevices(const Settings& settings, const OutsideLaunch& launch,
                            const Handshake& handshake, Config& config);

}  // namespace keel
