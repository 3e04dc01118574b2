// What the online trainer sampled for a round, and how a checkpoint holds it.
#pragma once

#include <vector>

#include "framework/runtime/job/trainer.h"

namespace keel {

// One global batch of a round. It holds all that cannot be worked out again once the model has been
// updated.
struct SampledBatch {
  RolloutGroups drawn;    // The responses to the batch's own prompts, which the metrics describe.
  RolloutGroups trained;  // The same, except where dynamic sampling has replaced a group.
  int64_t resampled = 0;  // How many spare prompts were sampled from in its place.

  // These are the model's outputs at the start of the round, if they are needed. Each has a value
  // for every token that is trained on.
  at::Tensor old_log_prob;
  at::Tensor old_values;
};

// docs/checkpoints.md gives the format of the state.
Trainer::State SaveRound(const std::vector<SampledBatch>& round);
// `prompts` is the training data, which the result refers to.
std::vector<SampledBatch> RestoreRound(const Trainer::State& state, const Dataset& prompts);

}  // namespace keel
