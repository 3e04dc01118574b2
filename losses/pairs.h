// What the losses on pairs share.
#pragma once

#include "framework/training/objective/loss.h"

namespace keel {

// -log sigmoid(margin), where each preference is the wrong way round with probability `flipped`.
inline at::Tensor Logistic(const at::Tensor& margin, double flipped = 0) {
  return -(1 - flipped) * at::log_sigmoid(margin) - flipped * at::log_sigmoid(-margin);
}

inline double ReadLabelSmoothing(Options& options, double fallback = 0) {
  const double flipped =
      options.Fraction("label_smoothing", fallback, "The chance that a preference is wrong");
  if (flipped >= 0.5) options.Refuse("label_smoothing", "must be below 0.5");
  return flipped;
}

// Each is [examples].
struct Rewards {
  Rewards(const SequenceScores& in, const at::Tensor& per_sequence)
      : chosen(in.Chosen(per_sequence)),
        rejected(in.Rejected(per_sequence)),
        margin(chosen - rejected) {}

  void Report(Terms& out) const {
    out.Report("accuracy", PerExample(margin > kTie));
    out.Report("margin", PerExample(margin));
    out.Report("chosen_reward", PerExample(chosen));
    out.Report("rejected_reward", PerExample(rejected));
  }

  at::Tensor chosen;
  at::Tensor rejected;
  at::Tensor margin;
};

}  // namespace keel
