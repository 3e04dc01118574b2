#include "trainers/rollout_batch.h"

#include <cmath>

#include <ATen/ATen.h>

#include "framework/input/data/rows/numbers.h"
#include "framework/training/sampling/rollout_metrics.h"

namespace keel {
namespace {

// The responses of one group that are trained on.
struct TrainedResponses {
  const RolloutGroup* group;
  std::vector<const Rollout*> rollouts;
  std::vector<double> advantages;
};

TrainedResponses SelectResponses(const RolloutGroup& group, const RolloutBatchRules& rules) {
  const at::Tensor advantages =
      rules.advantages.InGroup(at::tensor(KnownRewards(group), at::kDouble));
  TrainedResponses kept = {&group};
  int64_t known = 0;
  for (const Rollout& each : group.rollouts) {
    if (rules.has_reward && std::isnan(each.reward)) continue;
    const double advantage = rules.has_reward ? advantages[known++].item<double>() : 0;
    if (rules.masks_truncated && !each.finished) continue;
    kept.rollouts.push_back(&each);
    kept.advantages.push_back(advantage);
  }
  return kept;
}

}  // namespace

absl::StatusOr<Batch> BatchOfRollouts(const RolloutGroups& groups, const RolloutBatchRules& rules,
                                      Dataset& storage) {
  std::vector<TrainedResponses> selected;
  for (const RolloutGroup& group : groups) {
    if (TrainedResponses kept = SelectResponses(group, rules); !kept.rollouts.empty())
      selected.push_back(std::move(kept));
  }
  const bool has_none = selected.empty();
  if (has_none) selected.push_back({&groups.front(), {&groups.front().rollouts.front()}, {0}});

  storage = Dataset(rules.row_columns);
  std::vector<int64_t> rows;
  std::vector<double> rewards, advantages, log_probs;
  for (const TrainedResponses& kept : selected) {
    Example example = {.prompt = kept.group->prompt};
    std::vector<double> numbers(rules.row_columns.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      KEEL_ASSIGN_OR_RETURN(numbers[i], NumberInRow(kept.group->row_text, rules.row_columns[i]));
      example.numbers.push_back({.values = {&numbers[i], 1}});
    }
    for (const Rollout* each : kept.rollouts) {
      example.responses.emplace_back(each->ids);
      rewards.push_back(std::isnan(each->reward) ? 0 : each->reward);
      log_probs.insert(log_probs.end(), each->log_probs.begin(), each->log_probs.end());
    }
    advantages.insert(advantages.end(), kept.advantages.begin(), kept.advantages.end());
    storage.Add(example);
    rows.push_back(kept.group->row);
  }
  Batch batch = FirstRows(storage, storage.size());
  batch.SetRows(std::move(rows));
  batch.columns[std::string(kRewardsColumn)] = {Per::kSequence, at::tensor(rewards, at::kDouble)};
  batch.advantage = batch.Spread(at::tensor(advantages, at::kDouble));
  batch.sampler_log_prob = at::tensor(log_probs, at::kDouble);
  batch.without_gradient = has_none;
  return batch;
}

}  // namespace keel
