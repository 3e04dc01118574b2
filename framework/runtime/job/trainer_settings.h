// The [trainer] section.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/core/config/config.h"
#include "framework/runtime/job/best_tracker.h"
#include "framework/runtime/job/trainer.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/planner/batch_sizes.h"

namespace keel {

struct TrainerSettings {
  // `engine.loss` must already be set, because it decides the default trainer. This sets the batch
  // sizes of `engine`.
  static absl::StatusOr<TrainerSettings> Read(Config& config, bool has_reward,
                                              EngineSettings& engine);

  std::shared_ptr<Trainer> trainer;
  int64_t steps = 0;  // 0 means as many as `epochs` take.
  double epochs = 0;
  int64_t global_batch = 0;
  int64_t eval_every = 0;
  int64_t eval_examples = 0;
  bool eval_loss = true;
  bool eval_at_start = false;
  bool eval_each_epoch = true;
  BestSettings best;
  std::vector<std::string> freeze;  // Patterns for the names of the parameters to freeze.
  OpenSizes open_sizes;
};

// Reads micro_batch_tokens, head_chunk_tokens and head_keep_mib into `engine`.
void ReadBatchSizes(Options trainer, EngineSettings& engine);

}  // namespace keel
