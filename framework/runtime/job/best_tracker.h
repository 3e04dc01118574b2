// Follows a run's evaluations, for early stopping and for keeping the best checkpoint.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "framework/core/config/options.h"
#include "framework/output/loggers/metrics.h"
#include "framework/output/run_folder/manifest.h"

namespace keel {

struct BestSettings {
  static BestSettings Read(Options trainer, bool has_reward);

  std::string metric;
  bool lowest_is_best = true;
  int64_t patience = 0;  // 0 never stops early.
  double threshold = 0;
};

class BestTracker {
 public:
  // `so_far` comes from the checkpoint if the run resumes.
  BestTracker(BestSettings settings, std::optional<BestEvaluation> so_far)
      : settings_(std::move(settings)), best_(std::move(so_far)) {}

  // Returns an error if the evaluation lacks the metric.
  absl::Status Add(int64_t step, const Metrics& evaluation);

  const std::optional<BestEvaluation>& best() const { return best_; }
  int64_t best_step() const { return best_ ? best_->step : 0; }
  bool is_out_of_patience() const;

 private:
  BestSettings settings_;
  std::optional<BestEvaluation> best_;
};

}  // namespace keel
