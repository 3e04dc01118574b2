#include "framework/training/optimizer/learning_rate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/core/base/range.h"
#include "framework/core/base/rounding.h"
#include "framework/core/registry/registry.h"
#include "framework/training/optimizer/float_option.h"

namespace keel {
namespace {

double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

class Constant : public RateSchedule {
 public:
  double Fraction(int64_t /*done*/, int64_t /*total*/) const override { return 1; }
};
KEEL_REGISTER(RateSchedule, "constant", Constant, "Keeps the learning rate at its peak");

class Decay : public RateSchedule {
 public:
  explicit Decay(Options& options)
      : floor_(options.Fraction("final_lr_fraction", 0,
                                "The learning rate at the end of the decay, as a fraction of lr")) {
  }

 protected:
  double Decayed(double part) const { return std::lerp(1.0, floor_, part); }

 private:
  double floor_;
};

class LinearDecay : public Decay {
 public:
  using Decay::Decay;

  double Fraction(int64_t done, int64_t total) const override {
    return Decayed(Ratio(done, total));
  }
};
KEEL_REGISTER(RateSchedule, "linear", LinearDecay, "Decays the learning rate linearly");

class CosineDecay : public Decay {
 public:
  using Decay::Decay;

  double Fraction(int64_t done, int64_t total) const override {
    return Decayed((1 - std::cos(std::numbers::pi * Ratio(done, total))) / 2);
  }
};
KEEL_REGISTER(RateSchedule, "cosine", CosineDecay,
              "Decays the learning rate along half a cosine wave");

class StableThenDecay : public Decay {
 public:
  explicit StableThenDecay(Options& options)
      : Decay(options),
        steps_(options.Int("decay_steps", 0, {.min = 0},
                           "The number of steps in the final decay; 0 means a tenth of the steps "
                           "after the warm-up")) {}

  double Fraction(int64_t done, int64_t total) const override {
    const int64_t steps = steps_ > 0 ? std::min(steps_, total) : DivideRoundingUp(total, 10);
    return Decayed(Ratio(std::max<int64_t>(done - (total - steps), 0), steps));
  }

 private:
  int64_t steps_;
};
KEEL_REGISTER(RateSchedule, "wsd", StableThenDecay,
              "Warm-up, stable, decay: holds the peak learning rate, then decays it linearly");

}  // namespace

absl::StatusOr<LearningRate> LearningRate::Read(Options optimizer) {
  LearningRate rate;
  rate.peak = NonNegativeFloat(optimizer, "lr", 1e-5, "The peak learning rate");
  rate.warmup_steps =
      optimizer.Int("warmup_steps", 0, {.min = 0},
                    "The number of steps in which the learning rate rises linearly from 0 to lr");
  rate.warmup_fraction =
      optimizer.Fraction("warmup_fraction", 0,
                         "The warm-up as a fraction of the run's steps, rounded up. Set this or "
                         "optimizer.warmup_steps, not both");
  if (rate.warmup_steps > 0 && rate.warmup_fraction > 0)
    optimizer.Refuse("warmup_fraction", "cannot be given with warmup_steps");
  const std::string name = optimizer.String("schedule", "constant",
                                            "The learning-rate schedule that follows the warm-up");
  KEEL_ASSIGN_OR_RETURN(rate.schedule, Registry<RateSchedule>::Make(name, optimizer));
  return rate;
}

double LearningRate::At(int64_t step, int64_t steps) const {
  const int64_t done = step - 1;
  const int64_t warmup = warmup_steps + MultiplyRoundingUp(steps, warmup_fraction);
  if (done < warmup) return peak * Ratio(done, warmup);
  return peak * schedule->Fraction(done - warmup, steps - warmup);
}

}  // namespace keel
