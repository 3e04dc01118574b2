// A config, read and checked, with its modules made. No file is opened but the plugins.
#pragma once

#include <string>
#include <vector>

#include "framework/compute/device/float_types.h"
#include "framework/core/config/config.h"
#include "framework/input/data/load.h"
#include "framework/output/loggers/log_settings.h"
#include "framework/runtime/checkpoint/checkpoint_settings.h"
#include "framework/runtime/job/run_settings.h"
#include "framework/runtime/job/trainer_settings.h"
#include "framework/runtime/weights/model_settings.h"
#include "framework/training/engine/parallel_settings.h"
#include "framework/training/optimizer/optimizer_settings.h"

namespace keel {

// Each section is read by its owner. Some modules have state, so each rank reads its own.
struct Settings {
  // Declares every option in `config`, which then gives the resolved form.
  static absl::StatusOr<Settings> Read(Config& config);

  std::vector<std::string> plugins;
  RunSettings run;
  ModelSettings model;
  DataSettings data;
  ParallelSettings parallel;
  EngineSettings engine;
  TrainerSettings loop;
  OptimizerSettings optimizer;
  CheckpointSettings checkpoint;
  LogSettings log;
};

}  // namespace keel
