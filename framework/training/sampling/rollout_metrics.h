// The metrics of sampled responses.
#pragma once

#include <string>
#include <vector>

#include "framework/output/loggers/metrics.h"
#include "framework/training/sampling/rollout.h"

namespace keel {

// Returns the rewards of a group that are not missing.
std::vector<double> KnownRewards(const RolloutGroup& group);

// Whether no reward is known to be higher than another by more than rounding error.
bool HasEqualRewards(const RolloutGroup& group);

// `reward_names` names each of the rewards' parts, and is empty if the job has no reward. A metric
// of which no value is known is left out.
Metrics MeasureRollouts(const RolloutGroups& groups, const std::vector<std::string>& reward_names);

}  // namespace keel
