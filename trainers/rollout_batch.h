// Turns sampled responses into a batch to train on.
#pragma once

#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/training/sampling/rollout.h"
#include "trainers/advantages.h"

namespace keel {

// The columns that the online trainer computes. A loss's other columns come from the rows.
inline constexpr std::string_view kRewardsColumn = "rewards";
inline constexpr std::string_view kReturnsColumn = "returns";
inline constexpr std::string_view kOldValuesColumn = "old_values";

struct RolloutBatchRules {
  const AdvantageRule& advantages;
  std::vector<NumberColumn> row_columns;
  bool has_reward = false;
  bool masks_truncated = false;
};

// Returns a batch of the responses that are trained on, with their ids as they were sampled, and
// puts its examples in `storage`. It has the rewards column, the sampler's log-probabilities, and
// the advantages within each group.
//
// A response without a reward is left out of its group. A masked response is left out only after it
// has counted toward its group's advantages. If no response is left, the batch has one without a
// gradient.
absl::StatusOr<Batch> BatchOfRollouts(const RolloutGroups& groups, const RolloutBatchRules& rules,
                                      Dataset& storage);

}  // namespace keel
