// The [parallel] section.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// What "auto" means for CPU ranks, unless an outside launcher started them.
inline constexpr std::string_view kLocalBackend = "shared_memory";

struct ParallelSettings {
  // `engine` must have its device. This gives it the modules that exchange and schedule.
  static absl::StatusOr<ParallelSettings> Read(Options options, EngineSettings& engine);

  Layout layout;
  std::shared_ptr<const Mesh> mesh;
  std::shared_ptr<const Backend> backend;
  std::string backend_name;
  bool backend_is_auto = false;
  std::chrono::seconds timeout{};
};

}  // namespace keel
