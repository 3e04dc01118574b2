// The services for sampling that a run offers its trainer.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/status.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/objective/batch.h"
#include "framework/training/sampling/rollout.h"

namespace keel {

// As with Training, all ranks must make the same calls with the same arguments, and they get the
// same results whatever the layout.
class Sampling {
 public:
  virtual ~Sampling() = default;

  // Returns the config's [sample] options for training.
  virtual const SampleOptions& options() const = 0;

  // Samples responses to the prompt of each example, from the model as it is now. The random draws
  // are a function of run.seed, `label` and each example's row. So give each call its own label,
  // such as one with the step's number.
  virtual absl::StatusOr<RolloutGroups> Sample(const Batch& prompts, const SampleOptions& options,
                                               std::string_view label) = 0;

  // Returns the text of `ids` as valid UTF-8, without special tokens.
  virtual absl::StatusOr<std::string> Decode(TokenSpan ids) = 0;

  // Whether the config has a reward.
  virtual bool has_reward() const = 0;
  // Sets each rollout's reward, if the config has one.
  virtual absl::Status SetRewards(RolloutGroups& groups) = 0;

  // Returns the metrics of the rollouts' rewards and lengths, such as mean_reward.
  virtual Metrics Measure(const RolloutGroups& groups) const = 0;

  // Adds the first sample.logged_prompts groups to the run's samples.jsonl, under the current step.
  virtual absl::Status Log(const RolloutGroups& groups) = 0;

  // Returns responses to the evaluation prompts, with their rewards. They are sampled once for each
  // evaluation, and Keel logs them and their metrics itself.
  virtual absl::StatusOr<RolloutGroups> EvaluationRollouts() = 0;
};

}  // namespace keel
