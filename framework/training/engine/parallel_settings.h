// The [parallel] section.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// The back end that "auto" selects for CPU ranks, unless an external launcher started them.
inline constexpr std::string_view kLocalBackend = "shared_memory";

struct ParallelSettings {
  // Reads the section. `engine.device_kind` must already be set. This also fills in the
  // communication modules and the pipeline schedule of `engine`.
  static absl::StatusOr<ParallelSettings> Read(Options options, EngineSettings& engine);

  // Whether Read would accept the same modules with another layout. `engine` is the one that Read
  // filled in. This is far quicker than reading the config again.
  bool ModulesSupport(const Layout& other, const EngineSettings& engine) const;

  Layout layout;
  std::shared_ptr<const Mesh> mesh;
  std::shared_ptr<const Backend> backend;
  std::string backend_name;
  bool backend_is_auto = false;
  bool gradient_sync_is_auto = false;
  bool schedule_is_auto = false;
  std::chrono::seconds timeout{};
};

}  // namespace keel
