// Divides each host's cores among the ranks that torchrun or Slurm started on it.
#pragma once

#include "tools/cli/handshake.h"

namespace keel {

// Returns how many cores this rank can keep busy, which is at least 1. All ranks must call this
// together.
int AgreeOnCores(const OutsideLaunch& launch, const Handshake& handshake);

}  // namespace keel
