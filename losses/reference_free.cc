// Losses on pairs that need no reference model.

#include "losses/pairs.h"

namespace keel {
namespace {

// The negative log-likelihood, averaged over the tokens of all chosen responses.
Values ChosenNll(const SequenceScores& in, const at::Tensor& mean_log_prob) {
  return PerExample(-in.Chosen(mean_log_prob)).WeightedBy(in.Chosen(in.length()));
}

// Meng et al., 2024.
class Simpo : public SequenceLoss {
 public:
  explicit Simpo(Options& options)
      : beta_(options.Positive("beta", 2,
                               "A response's reward is beta times its mean log-probability")),
        gamma_(options.NonNegative("gamma", 0.5,
                                   "The target margin between the chosen and the rejected reward")),
        label_smoothing_(ReadLabelSmoothing(options)) {}

  Needs needs() const override { return {.responses = Responses::kPair}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const Rewards rewards(in, beta_ * in.Mean(in.log_prob()));
    out.Minimize("simpo", PerExample(Logistic(rewards.margin - gamma_, label_smoothing_)));
    rewards.Report(out);
  }

 private:
  double beta_;
  double gamma_;
  double label_smoothing_;
};
KEEL_REGISTER_LOSS("simpo", Simpo, "Prefers the chosen response by its mean log-probability");

// Xu et al., 2024.
class Cpo : public SequenceLoss {
 public:
  explicit Cpo(Options& options)
      : beta_(options.Positive("beta", 0.1,
                               "A response's reward is beta times its summed log-probability")),
        nll_coefficient_(options.NonNegative(
            "nll_coefficient", 1, "The coefficient of the cross-entropy on the chosen response")),
        label_smoothing_(ReadLabelSmoothing(options)) {}

  Needs needs() const override { return {.responses = Responses::kPair}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor log_prob = in.Sum(in.log_prob());
    const Rewards rewards(in, beta_ * log_prob);
    out.Minimize("cpo", PerExample(Logistic(rewards.margin, label_smoothing_)));
    out.Minimize("nll", ChosenNll(in, log_prob / in.length()), nll_coefficient_);
    rewards.Report(out);
  }

 private:
  double beta_;
  double nll_coefficient_;
  double label_smoothing_;
};
KEEL_REGISTER_LOSS("cpo", Cpo,
                   "DPO without a reference model, plus cross-entropy on the chosen response");

// Hong et al., 2024.
class Orpo : public SequenceLoss {
 public:
  explicit Orpo(Options& options)
      : beta_(options.Positive("beta", 0.1, "The coefficient of the odds-ratio term")) {}

  Needs needs() const override { return {.responses = Responses::kPair}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor mean = in.Mean(in.log_prob());
    // The clamp keeps the odds finite when a response's probability rounds to 1.
    const at::Tensor log_odds = mean - (-mean.clamp_max(-kTie).expm1()).log();
    const at::Tensor log_odds_ratio = in.Chosen(log_odds) - in.Rejected(log_odds);
    out.Minimize("nll", ChosenNll(in, mean));
    out.Minimize("orpo", PerExample(Logistic(log_odds_ratio)), beta_);
    out.Report("log_odds_ratio", PerExample(log_odds_ratio));
    Rewards(in, beta_ * mean).Report(out);
  }

 private:
  double beta_;
};
KEEL_REGISTER_LOSS("orpo", Orpo,
                   "Cross-entropy on the chosen response, plus a term on the odds ratio");

}  // namespace
}  // namespace keel
