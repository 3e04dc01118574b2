#include "framework/runtime/job/best_tracker.h"

#include <cmath>

#include "framework/core/base/text.h"
#include "framework/output/run_folder/best_metric.h"

namespace keel {

BestSettings BestSettings::Read(Options trainer, bool has_reward) {
  BestSettings settings;
  settings.metric = trainer.String(
      "best_metric", has_reward ? "eval/mean_reward" : "eval/loss",
      "The metric that ranks evaluations, for early stopping, checkpoint.keep_best and `keel "
      "report`. With a reward, the default is eval/mean_reward");
  if (!settings.metric.starts_with("eval/")) trainer.Refuse("best_metric", "must start with eval/");
  const std::optional<bool> lowest = LowestIsBest(
      settings.metric, trainer.Choice("best_is", {"auto", "lowest", "highest"},
                                      "Which value of trainer.best_metric is the best; auto knows "
                                      "losses, accuracies, margins and the mean reward"));
  if (!lowest) trainer.Refuse("best_metric", "needs trainer.best_is to be lowest or highest");
  settings.lowest_is_best = lowest.value_or(true);
  settings.patience = trainer.Int("early_stopping_patience", 0, {.min = 0},
                                  "Stop after this many evaluations in a row without a gain in "
                                  "trainer.best_metric; 0 never stops early");
  settings.threshold = trainer.NonNegative(
      "early_stopping_threshold", 0,
      "For early stopping, an evaluation is a gain only if it beats the best by more than this");
  return settings;
}

absl::Status BestTracker::Add(int64_t step, const Metrics& evaluation) {
  const std::optional<double> value = evaluation.Find(settings_.metric);
  if (!value) {
    std::vector<std::string> keys;
    for (const auto& [key, unused] : evaluation.entries()) keys.push_back(key);
    return InputError("trainer.best_metric is ", Quoted(settings_.metric),
                      ", and the evaluation has only ", ListOf(keys, "and"));
  }
  if (!best_) {
    if (std::isfinite(*value)) best_ = {settings_.metric, settings_.lowest_is_best, *value, step};
    return absl::OkStatus();
  }
  const double lead = settings_.lowest_is_best ? best_->value - *value : *value - best_->value;
  const double gain = std::isfinite(lead) ? lead : 0;
  best_->evaluations_without_gain =
      gain > settings_.threshold ? 0 : best_->evaluations_without_gain + 1;
  if (gain > 0) {
    best_->value = *value;
    best_->step = step;
  }
  return absl::OkStatus();
}

bool BestTracker::is_out_of_patience() const {
  return settings_.patience > 0 && best_ && best_->evaluations_without_gain >= settings_.patience;
}

}  // namespace keel
