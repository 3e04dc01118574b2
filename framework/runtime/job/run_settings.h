// The [run] section.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "framework/compute/kernels/choice.h"
#include "framework/core/config/options.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

struct RunSettings {
  // Also sets the device, the compute dtype and the peak FLOP/s of `engine`.
  static RunSettings Read(Options run, EngineSettings& engine);

  fs::path dir;
  fs::path cache_dir;
  uint64_t seed = 0;
  int threads = 0;  // Threads per rank; 0 divides the cores among the ranks.
  int max_restarts = 0;
  std::chrono::seconds step_timeout{};  // 0 means no limit.

  absl::Status device_problem;  // Why the device is unusable. Only running the job fails.
  std::string device_name;      // As the config gives it.
  bool deterministic = true;
  double memory_bytes = 0;  // The GPU memory per rank; 0 means its share of the whole GPU.
  KernelOverrides kernels;
  int64_t profiled_step = 0;  // 0 turns profiling off.
  int ranks_on_host = 1;      // Read assumes that all ranks are on this host.
  int own_cores = 0;  // This rank's share of the cores under torchrun or Slurm, and otherwise 0.
};

// Reads run.launcher, and returns whether to join a torchrun or Slurm job. It is separate because
// it is needed before the rest of the config is read.
bool ReadJoinsOutsideLauncher(Options run);

}  // namespace keel
