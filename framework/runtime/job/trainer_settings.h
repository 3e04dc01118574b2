// The [trainer] section.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/core/config/config.h"
#include "framework/runtime/job/trainer.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/planner/batch_sizes.h"

namespace keel {

struct TrainerSettings {
  // `engine` must have its loss, which decides the default trainer. This sets its batch sizes.
  static absl::StatusOr<TrainerSettings> Read(Config& config, EngineSettings& engine);

  std::shared_ptr<Trainer> trainer;
  int64_t steps = 0;  // 0: as many as `epochs` take.
  int64_t epochs = 0;
  int64_t global_batch = 0;
  int64_t eval_every = 0;
  int64_t eval_examples = 0;
  OpenSizes open_sizes;
};

// The sizes of micro-batches and of the head's chunks.
void ReadBatchSizes(Options trainer, EngineSettings& engine);

}  // namespace keel
