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
  // Also sets the device, the type and the peak FLOPs of `engine`.
  static RunSettings Read(Options run, EngineSettings& engine);

  fs::path dir;
  fs::path cache_dir;
  uint64_t seed = 0;
  int threads = 0;  // For each rank; 0 to share the cores.
  int max_restarts = 0;
  std::chrono::seconds step_timeout{};  // 0: none.

  absl::Status device_problem;  // It stops only a job that is to run here.
  std::string device_name;      // As the config gives it.
  bool deterministic = true;
  double memory_bytes = 0;  // Of a GPU, for each rank; 0 for its share of the whole.
  KernelOverrides kernels;
  int64_t profiled_step = 0;  // 0: none.
  int ranks_on_host = 1;      // Read takes all ranks to be on this one.
};

// run.launcher, which is needed ahead of the rest.
bool ReadJoinsOutsideLauncher(Options run);

}  // namespace keel
