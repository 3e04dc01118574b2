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

// DPO's implicit reward, beta x log(policy / reference), with its options.
class ImplicitReward {
 public:
  explicit ImplicitReward(Options& options)
      : beta_(options.Positive("beta", 0.1, "How strongly the policy is held to the reference")),
        tail_weight_(options.Fraction("ld_alpha", 1,
                                      "The weight of the tokens by which a response is longer than "
                                      "the other one of its pair, "
                                      "as in LD-DPO")) {}

  double beta() const { return beta_; }

  // Returns beta times each response's weighted sum of `per_token`. [sequences]
  at::Tensor Sum(const SequenceScores& in, const at::Tensor& per_token) const {
    if (tail_weight_ == 1) return beta_ * in.Sum(per_token);
    const at::Tensor shared = at::minimum(in.Chosen(in.length()), in.Rejected(in.length()));
    const at::Tensor is_tail = in.response_index() >= in.Spread(in.FromExamples(shared));
    return beta_ * in.Sum(at::where(is_tail, tail_weight_ * per_token, per_token));
  }

  at::Tensor Of(const SequenceScores& in) const {
    return Sum(in, in.log_prob() - in.reference_log_prob());
  }

 private:
  double beta_;
  double tail_weight_;
};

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
