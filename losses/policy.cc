#include "losses/policy.h"

namespace keel {

PolicyTerms::PolicyTerms(Options& options, Average::Over average)
    : average_(Average::Read(options, average)),
      kl_coefficient_(options.NonNegative("kl_coefficient", 0,
                                          "The coefficient of the KL penalty toward the "
                                          "reference model; 0 turns the penalty off")),
      kl_estimator_(
          options.Choice("kl_estimator", {"k3", "k1", "k2", "abs"},
                         "How the KL penalty is estimated from r = log(policy / reference): k1 "
                         "is r, k2 is r^2 / 2, k3 is exp(-r) - 1 + r, and abs is |r|")),
      entropy_bonus_(options.NonNegative(
          "entropy_bonus", 0,
          "The coefficient of the entropy bonus, which is subtracted from the loss")),
      reports_entropy_(options.Bool("report_entropy", false,
                                    "Logs the policy's entropy even when entropy_bonus is 0")),
      top_entropy_(options.Fraction(
          "top_entropy_quantile", 1,
          "The fraction of the global batch's tokens that get a policy gradient, which are those "
          "with the highest entropy. Below 1, the loss has batch scope")),
      importance_(options.Choice(
          "importance",
          {"off", "token_truncate", "token_mask", "sequence_truncate", "sequence_mask"},
          "Corrects for rollouts that another engine sampled, by weighting each token or each "
          "response with old policy / sampler. A weight beyond its bounds is truncated or set to "
          "0")),
      least_importance_(
          options.NonNegative("importance_min", 0, "The lower bound of an importance weight")),
      most_importance_(
          options.Positive("importance_max", 3, "The upper bound of an importance weight")),
      sampler_key_(options.String("sampler_log_probs_key", "sampler_log_probs",
                                  "For importance weights, the key under which a row holds the "
                                  "sampler's per-token log-probabilities")) {
  if (top_entropy_ == 0) options.Refuse("top_entropy_quantile", "must be above 0");
  if (least_importance_ > most_importance_)
    options.Refuse("importance_min", "is above importance_max");
}

Needs PolicyTerms::needs() const {
  Needs needs = {
      .responses = Responses::kGroup, .reference = kl_coefficient_ > 0, .old_policy = true};
  if (importance_ != "off")
    needs.columns = {
        {.key = sampler_key_, .per = Per::kToken, .coarsest = Per::kToken, .highest = 0}};
  return needs;
}

Loss::Scope PolicyTerms::scope() const {
  if (top_entropy_ < 1) return Loss::Scope::kBatch;
  return importance_.starts_with("sequence") ? Loss::Scope::kSequence : Loss::Scope::kToken;
}

at::Tensor PolicyTerms::Weighted(const TokenScores& in, const at::Tensor& loss) const {
  return importance_ == "off" ? loss : loss * ImportanceWeight(SamplerLogRatio(in));
}

at::Tensor PolicyTerms::Weighted(const SequenceScores& in, const at::Tensor& loss) const {
  if (!importance_.starts_with("sequence"))
    return Weighted(static_cast<const TokenScores&>(in), loss);
  return loss * in.Spread(ImportanceWeight(in.Sum(SamplerLogRatio(in))));
}

// Wang et al., 2025. The responses of a group have the same entropy at their first token, so ties
// are common, and all tokens of a tie are kept.
at::Tensor PolicyTerms::Weighted(const BatchScores& in, const at::Tensor& loss) const {
  at::Tensor weighted = Weighted(static_cast<const SequenceScores&>(in), loss);
  if (top_entropy_ == 1) return weighted;
  const at::Tensor entropy = in.entropy().detach();
  return weighted * (entropy >= entropy.quantile(1 - top_entropy_) - kTie);
}

void PolicyTerms::Add(const TokenScores& in, const Surrogate& surrogate, Terms& out) const {
  out.Minimize("pg_loss", PerToken(surrogate.loss, average_));
  if (surrogate.clipped.defined()) out.Report("clip_fraction", PerToken(surrogate.clipped));
  out.Report("ppo_kl", PerToken(in.old_log_prob() - in.log_prob()));
  if (importance_ != "off") out.Report("sampler_kl", PerToken(-SamplerLogRatio(in)));
  if (kl_coefficient_ > 0) {
    out.Minimize("kl", PerToken(Kl(in.log_prob() - in.reference_log_prob()), average_),
                 kl_coefficient_);
  }
  if (entropy_bonus_ > 0) {
    out.Minimize("entropy", PerToken(in.entropy(), average_), -entropy_bonus_);
  } else if (reports_entropy_) {
    out.Report("entropy", PerToken(in.entropy(), average_));
  }
}

// The estimators of Schulman, 2020.
at::Tensor PolicyTerms::Kl(const at::Tensor& log_ratio) const {
  if (kl_estimator_ == "k1") return log_ratio;
  if (kl_estimator_ == "k2") return log_ratio.square() / 2;
  if (kl_estimator_ == "abs") return PolicyRule::Abs(log_ratio);
  const at::Tensor bounded = log_ratio.clamp_min(-20);
  return (-bounded).expm1() + bounded;
}

at::Tensor PolicyTerms::SamplerLogRatio(const TokenScores& in) const {
  return in.old_log_prob() - in.column(sampler_key_);
}

// Yao et al., 2025.
at::Tensor PolicyTerms::ImportanceWeight(const at::Tensor& log_ratio) const {
  const at::Tensor weight = log_ratio.exp();
  const at::Tensor bounded = weight.clamp(least_importance_, most_importance_);
  return importance_.ends_with("mask") ? at::where(weight == bounded, weight, 0) : bounded;
}

}  // namespace keel
