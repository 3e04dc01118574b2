// A config that has been read and checked, with its modules constructed. Reading it opens no files
// other than the plugins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/compute/device/float_types.h"
#include "framework/core/config/config.h"
#include "framework/input/data/load.h"
#include "framework/output/loggers/log_settings.h"
#include "framework/runtime/checkpoint/checkpoint_settings.h"
#include "framework/runtime/job/run_settings.h"
#include "framework/runtime/job/trainer_settings.h"
#include "framework/runtime/rewards/reward_sum.h"
#include "framework/runtime/weights/model_settings.h"
#include "framework/training/engine/parallel_settings.h"
#include "framework/training/optimizer/optimizer_settings.h"
#include "framework/training/sampling/sample_settings.h"

namespace keel {

// Each section is read by the component that owns it. Some modules have state, so each rank must
// read its own Settings.
struct Settings {
  // Declares every option in `config`, so that `config.ResolvedToml()` is complete afterwards.
  static absl::StatusOr<Settings> Read(Config& config);

  // Returns an option that is set and cannot work without evaluation data, if there is one.
  std::optional<std::string> KeyThatNeedsEvaluation() const;
  bool RanksEvaluations() const { return loop.best.patience > 0 || checkpoint.keeps_best; }

  std::vector<std::string> plugins;
  RunSettings run;
  ModelSettings model;
  DataSettings data;
  ParallelSettings parallel;
  EngineSettings engine;
  RewardSum reward;
  SampleSettings sample;
  TrainerSettings loop;
  OptimizerSettings optimizer;
  CheckpointSettings checkpoint;
  LogSettings log;
};

}  // namespace keel
