#include "framework/training/sampling/rollout_metrics.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// Returns the sum of `value` over the rollouts for which it is not NaN, and how many those are.
std::pair<double, double> SumOverRollouts(const RolloutGroups& groups,
                                          const std::function<double(const Rollout&)>& value) {
  double sum = 0;
  double count = 0;
  for (const RolloutGroup& group : groups) {
    for (const Rollout& rollout : group.rollouts) {
      if (std::isnan(value(rollout))) continue;
      sum += value(rollout);
      ++count;
    }
  }
  return {sum, count};
}

}  // namespace

std::vector<double> KnownRewards(const RolloutGroup& group) {
  std::vector<double> rewards;
  for (const Rollout& rollout : group.rollouts) {
    if (!std::isnan(rollout.reward)) rewards.push_back(rollout.reward);
  }
  return rewards;
}

bool HasEqualRewards(const RolloutGroup& group) {
  const std::vector<double> rewards = KnownRewards(group);
  if (rewards.empty()) return true;
  const auto [least, most] = std::ranges::minmax(rewards);
  return most - least <= kTie * std::max(std::abs(least), std::abs(most));
}

Metrics MeasureRollouts(const RolloutGroups& groups, const std::vector<std::string>& reward_names) {
  Metrics metrics;
  const auto set_mean = [&](std::string_view key,
                            const std::function<double(const Rollout&)>& value) {
    if (const auto [sum, count] = SumOverRollouts(groups, value); count > 0)
      metrics.Set(key, sum / count);
  };
  set_mean("mean_reward", &Rollout::reward);
  if (const std::optional<double> mean = metrics.Find("mean_reward")) {
    const auto [squares, count] = SumOverRollouts(
        groups, [&](const Rollout& each) { return std::pow(each.reward - *mean, 2); });
    metrics.Set("reward_std", std::sqrt(squares / std::max(count - 1, 1.0)));
    if (groups.front().rollouts.size() > 1) {
      metrics.Set("equal_reward_fraction",
                  static_cast<double>(std::ranges::count_if(groups, HasEqualRewards)) /
                      static_cast<double>(groups.size()));
    }
  }
  for (size_t i = 0; reward_names.size() > 1 && i < reward_names.size(); ++i) {
    set_mean("reward/" + reward_names[i], [&](const Rollout& each) {
      return i < each.reward_parts.size() ? each.reward_parts[i] : NAN;
    });
  }
  const auto is_missing = [](const Rollout& each) { return std::isnan(each.reward); };
  if (!reward_names.empty() && SumOverRollouts(groups, is_missing).first > 0)
    set_mean("missing_reward_fraction", is_missing);
  set_mean("response_length", [](const Rollout& each) { return each.ids.size(); });
  set_mean("truncated_fraction", [](const Rollout& each) { return !each.finished; });
  return metrics;
}

}  // namespace keel
