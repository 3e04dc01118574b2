// Reads a rank's place in its job from the variables that torchrun and Slurm set.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "framework/core/base/status.h"

namespace keel {

// This process's place in a job that torchrun or srun started.
struct OutsideLaunch {
  std::string launcher;  // "torchrun" or "Slurm", for messages.
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;  // The index among this host's ranks.
  int local_ranks = 1;
  std::string host;  // The host of the job's rendezvous store.
  uint16_t port = 0;
  bool launcher_hosts_store = false;  // Otherwise rank 0 does.
};

// Reads the environment. Returns nullopt if no launcher started this process, or if the job has
// only one rank. torchrun's variables win over Slurm's, because srun may have started torchrun.
absl::StatusOr<std::optional<OutsideLaunch>> FindOutsideLaunch();

}  // namespace keel
