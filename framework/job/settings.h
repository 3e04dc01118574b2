// A config, read and checked, with its modules made. No file is opened but the plugins.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/checkpoint/model_source.h"
#include "framework/config/config.h"
#include "framework/data/load.h"
#include "framework/distributed/parallel_state.h"
#include "framework/engine/engine_settings.h"
#include "framework/job/trainer.h"
#include "framework/kernels/choice.h"
#include "framework/logging/logger.h"
#include "framework/model/float_types.h"
#include "framework/optimizer/learning_rate.h"
#include "framework/plan/batch_sizes.h"

namespace keel {

struct RunSettings {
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
  KernelWishes kernels;
  int64_t profiled_step = 0;  // 0: none.
  int ranks_on_host = 1;      // Read takes all ranks to be on this one.
};

struct ModelSettings {
  std::string path;  // A folder or a hub id, or else empty and:
  std::optional<ModelSource> from_sizes;
  std::shared_ptr<const Json> restated;  // Sizes given beside `path`, by dotted key.
  std::string reference_path;            // Empty for the same as the model.
};

// What "auto" means for CPU ranks, unless an outside launcher started them.
inline constexpr std::string_view kLocalBackend = "shared_memory";

struct ParallelSettings {
  Layout layout;
  std::shared_ptr<const Mesh> mesh;
  std::shared_ptr<const Backend> backend;
  std::string backend_name;
  bool backend_is_auto = false;
  std::chrono::seconds timeout{};
};

struct CheckpointSettings {
  bool Allows(std::string_view change) const {
    return std::ranges::count(allowed_changes, change) > 0;
  }

  int64_t every = 0;  // 0: at the end only.
  int64_t keep = 0;   // 0: none is written.
  std::vector<std::string> allowed_changes;
};

struct LoopSettings {
  std::shared_ptr<Trainer> trainer;
  int64_t steps = 0;  // 0: as many as `epochs` take.
  int64_t epochs = 0;
  int64_t global_batch = 0;
  int64_t eval_every = 0;
  int64_t eval_examples = 0;
  LearningRate rate;
  int64_t max_skipped_steps = 0;
  int64_t log_every = 0;
  std::vector<std::shared_ptr<Logger>> loggers;
};

// run.launcher, which is needed ahead of the rest.
bool ReadJoinsOutsideLauncher(Options run);

// The sizes of micro-batches and of the head's chunks.
void ReadBatchSizes(Options trainer, EngineSettings& engine);

// Some modules have state, so each rank reads its own.
struct Settings {
  // Declares every option in `config`, which then gives the resolved form.
  static absl::StatusOr<Settings> Read(Config& config);

  std::vector<std::string> plugins;
  RunSettings run;
  ModelSettings model;
  DataSettings data;
  ParallelSettings parallel;
  EngineSettings engine;
  OpenSizes open_sizes;
  LoopSettings loop;
  CheckpointSettings checkpoint;
};

}  // namespace keel
