// Helpers for the losses on preference pairs.
#pragma once

#include "framework/training/objective/loss.h"

namespace keel {

// Returns -log sigmoid(margin), smoothed for labels that are flipped with probability
// `label_smoothing`.
inline at::Tensor Logistic(const at::Tensor& margin, double label_smoothing = 0) {
  return -(1 - label_smoothing) * at::log_sigmoid(margin) -
         label_smoothing * at::log_sigmoid(-margin);
}

inline double ReadLabelSmoothing(Options& options, double fallback = 0) {
  const double label_smoothing = options.Fraction(
      "label_smoothing", fallback, "The probability that a pair's preference label is flipped");
  if (label_smoothing >= 0.5) options.Refuse("label_smoothing", "must be below 0.5");
  return label_smoothing;
}

// The rewards of each pair's two responses, and their difference. Each tensor is [examples].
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
