// The learning rate of each step.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "framework/core/base/status.h"
#include "framework/core/config/options.h"

namespace keel {

// The extension point for the learning-rate schedule that follows the warm-up.
class RateSchedule {
 public:
  static constexpr std::string_view kKind = "learning-rate schedule";

  virtual ~RateSchedule() = default;

  // Returns the fraction of the peak learning rate to use once `done` of the `total` steps after
  // the warm-up are complete.
  virtual double Fraction(int64_t done, int64_t total) const = 0;
};

struct LearningRate {
  static absl::StatusOr<LearningRate> Read(Options optimizer);

  // Returns the learning rate of `step`, counted from 1, in a run of `steps`. As in transformers,
  // the warm-up starts at 0, and a decay reaches its final value one step after the run ends.
  double At(int64_t step, int64_t steps) const;

  double peak = 0;
  int64_t warmup_steps = 0;
  std::shared_ptr<const RateSchedule> schedule;
  double warmup_fraction = 0;  // Of the run's steps. At most one of the two warm-ups is set.
};

}  // namespace keel
