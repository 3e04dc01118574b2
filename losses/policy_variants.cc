// Policy gradients that limit an update in other ways than by PPO's clip.

#include <algorithm>

#include "losses/policy.h"

namespace keel {
namespace {

// Gao et al., 2025.
class Sapo : public PolicyRule {
 public:
  static constexpr Average::Over kAverage = Average::Over::kSequenceMeans;

  explicit Sapo(Options& options)
      : positive_(options.Positive("tau_positive", 1,
                                   "How quickly the gradient fades as the ratio leaves 1, where "
                                   "the advantage is positive")),
        negative_(options.Positive("tau_negative", 1.05,
                                   "How quickly the gradient fades as the ratio leaves 1, where "
                                   "the advantage is negative")) {}

  Surrogate Apply(const TokenScores& in) const {
    const at::Tensor advantage = in.advantage();
    const at::Tensor tau =
        at::full_like(advantage, negative_).masked_fill_(advantage > 0, positive_);
    return {-advantage * (tau * (Ratio(LogRatio(in)) - 1)).sigmoid() * 4 / tau};
  }

 private:
  double positive_;
  double negative_;
};
KEEL_REGISTER_POLICY_RULE("sapo", Sapo,
                          "A policy gradient with a smooth gate in place of the clip");

// Zhao et al., 2025.
class Gmpo : public PolicyRule {
 public:
  static constexpr Average::Over kAverage = Average::Over::kSequenceMeans;

  explicit Gmpo(Options& options)
      : low_(-options.NonNegative("clip_low", 0.4,
                                  "A token's log-ratio is clipped from below at -clip_low")),
        high_(options.NonNegative("clip_high", 0.4,
                                  "A token's log-ratio is clipped from above at clip_high")) {}

  Surrogate Apply(const SequenceScores& in) const {
    const at::Tensor advantage = in.advantage();
    const at::Tensor log_ratio = LogRatio(in) * (advantage.abs() > kTie);
    const at::Tensor clipped = IsOutside(log_ratio, low_, high_, advantage);
    const at::Tensor mean = in.Mean(at::where(clipped, log_ratio.clamp(low_, high_), log_ratio));
    return {in.Spread(-in.Mean(advantage) * Ratio(mean)), clipped};
  }

 private:
  double low_;
  double high_;
};
KEEL_REGISTER_POLICY_RULE("gmpo", Gmpo,
                          "A policy gradient on the geometric mean of a response's clipped ratios");

// Qi et al., 2026. The divergence is that of the choice between the sampled token and all others.
class Dppo : public PolicyRule {
 public:
  static constexpr bool kStopsGradient = true;

  explicit Dppo(Options& options)
      : uses_kl_(options.Choice("divergence", {"tv", "kl"},
                                "How the change in a token's probability is measured: by its "
                                "absolute difference, or by the KL divergence") == "kl"),
        low_(options.NonNegative(
            "clip_low", uses_kl_ ? 0.05 : 0.15,
            "The divergence beyond which a token's probability is not lowered further")),
        high_(options.NonNegative(
            "clip_high", uses_kl_ ? 0.05 : 0.15,
            "The divergence beyond which a token's probability is not raised further")),
        max_ratio_(options.Positive("max_ratio", 20, "The cap on the probability ratio")) {}

  Surrogate Apply(const TokenScores& in) const {
    const at::Tensor log_ratio = LogRatio(in).detach();
    const at::Tensor now = in.log_prob().detach().exp();
    const at::Tensor old = in.old_log_prob().exp();
    at::Tensor change = now - old;
    if (uses_kl_) {
      const at::Tensor of_others = ((1 - old + 1e-8) / (1 - now + 1e-8)).log();
      change = change.sign() * ((1 - old) * of_others - old * log_ratio);
    }
    const at::Tensor clipped = IsOutside(change, -low_, high_, in.advantage());
    const at::Tensor weight = Ratio(log_ratio).clamp_max(max_ratio_).masked_fill(clipped, 0);
    return {-in.advantage() * weight * in.log_prob(), clipped};
  }

 private:
  bool uses_kl_;
  double low_;
  double high_;
  double max_ratio_;
};
KEEL_REGISTER_POLICY_RULE(
    "dppo", Dppo, "A policy gradient that stops where a token's probability has moved too far");

// Cui et al., 2025.
class KlCov : public PolicyRule {
 public:
  explicit KlCov(Options& options)
      : fraction_(options.Fraction(
            "cov_fraction", 2e-4,
            "The fraction of the global batch's tokens that are penalised, and at "
            "least one. They have the largest covariance of advantage and log-probability")),
        coefficient_(options.NonNegative(
            "cov_coefficient", 0.1,
            "The factor on those tokens' penalty, |log(policy / old policy)|")) {}

  // All tokens of a tie are penalised. If all advantages are equal, none is.
  Surrogate Apply(const BatchScores& in) const {
    const at::Tensor advantage = in.advantage();
    const at::Tensor log_prob = in.log_prob().detach();
    const at::Tensor covariance = (advantage - advantage.mean()) * (log_prob - log_prob.mean());
    const auto count = static_cast<int64_t>(fraction_ * static_cast<double>(covariance.numel()));
    const at::Tensor least = std::get<0>(covariance.topk(std::max<int64_t>(count, 1))).min();
    const at::Tensor penalised = (covariance >= least - kTie) & (covariance.abs() > kTie);
    return {-advantage * Ratio(LogRatio(in)) +
                coefficient_ * penalised.to(at::kDouble) * Abs(LogRatio(in)),
            penalised};
  }

 private:
  double fraction_;
  double coefficient_;
};
KEEL_REGISTER_POLICY_RULE(
    "kl_cov", KlCov,
    "A policy gradient with a KL penalty on the tokens that lower the entropy most");

}  // namespace
}  // namespace keel
