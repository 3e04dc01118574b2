// The [optimizer] section.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/training/optimizer/learning_rate.h"
#include "framework/training/optimizer/optimizer.h"
#include "framework/training/optimizer/parameter_groups.h"

namespace keel {

struct OptimizerSettings {
  static absl::StatusOr<OptimizerSettings> Read(Config& config);

  std::shared_ptr<Optimizer> optimizer;  // It includes the groups.
  std::vector<ParameterGroup> groups;
  bool offloads = false;
  LearningRate rate;
  double clip_norm = 0;  // 0: no clipping.
  int64_t max_skipped_steps = 0;
};

}  // namespace keel
