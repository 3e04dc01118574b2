// The learning rate of each step.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "framework/core/base/status.h"
#include "framework/core/config/options.h"

namespace keel {

// The extension point for what follows the warm-up.
class RateSchedule {
 public:
  static constexpr std::string_view kKind = "learning-rate schedule";

  virtual ~RateSchedule() = default;

  // The fraction of the peak rate once `done` of the `total` steps after the warm-up are done.
  virtual double Fraction(int64_t done, int64_t total) const = 0;
};

struct LearningRate {
  static absl::StatusOr<LearningRate> Read(Options optimizer);

  // `step` counts from 1. As in transformers, a warm-up starts at 0 and a decay ends one step after
  // the run does.
  double At(int64_t step, int64_t steps) const;

  double peak = 0;
  int64_t warmup_steps = 0;
  std::shared_ptr<const RateSchedule> schedule;
};

}  // namespace keel
