// The clipped policy gradients: PPO (Schulman et al., 2017) with the dual clip of Ye et al., 2020;
// GRPO (Shao et al., 2024); CISPO (MiniMax, 2025); and GSPO (Zheng et al., 2025).

#include <string>

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

using Over = Average::Over;

// The options and the terms that all of these losses have in common.
class Shared {
 public:
  struct Defaults {
    double clip_low;
    double clip_high;
    Over average;
  };

  Shared(Options& options, const Defaults& defaults)
      : min_ratio_(1 -
                   options.Fraction("clip_low", defaults.clip_low,
                                    "The probability ratio is clipped from below at 1 - clip_low")),
        max_ratio_(1 + options.NonNegative(
                           "clip_high", defaults.clip_high,
                           "The probability ratio is clipped from above at 1 + clip_high")),
        average_(Average::Read(options, defaults.average)),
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
                                      "Logs the policy's entropy even when entropy_bonus is 0")) {}

  Needs needs() const {
    return {.responses = Responses::kGroup, .reference = kl_coefficient_ > 0, .old_policy = true};
  }

  // Clamping the log-ratio keeps the gradient within float32's range.
  static at::Tensor Ratio(const at::Tensor& log_ratio) { return log_ratio.clamp(-20, 20).exp(); }
  // No ratio comes near 1e30, and clamp rejects a bound that overflows float32.
  at::Tensor Clipped(const at::Tensor& ratio) const {
    return ratio.clamp(min_ratio_, max_ratio_ < 1e30 ? max_ratio_ : 1e30);
  }

  // True where PPO's clip is active: the ratio has left the clip range in the direction that the
  // advantage favours, so the token gets no policy gradient.
  at::Tensor IsClipped(const at::Tensor& ratio, const at::Tensor& advantage) const {
    return ((advantage > kTie) & (ratio > max_ratio_ + kTie)) |
           ((advantage < -kTie) & (ratio < min_ratio_ - kTie));
  }

  void AddTerms(const TokenScores& in, const at::Tensor& pg_loss, const at::Tensor& clipped,
                Terms& out) const {
    out.Minimize("pg_loss", PerToken(pg_loss, average_));
    out.Report("clip_fraction", PerToken(clipped));
    out.Report("ppo_kl", PerToken(in.old_log_prob() - in.log_prob()));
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

 private:
  // The estimators of Schulman, 2020.
  at::Tensor Kl(const at::Tensor& log_ratio) const {
    if (kl_estimator_ == "k1") return log_ratio;
    if (kl_estimator_ == "k2") return log_ratio.square() / 2;
    if (kl_estimator_ == "abs") return at::where(log_ratio.abs() > kTie, log_ratio.abs(), 0);
    const at::Tensor bounded = log_ratio.clamp_min(-20);
    return (-bounded).expm1() + bounded;
  }

  double min_ratio_;
  double max_ratio_;
  Average average_;
  double kl_coefficient_;
  std::string kl_estimator_;
  double entropy_bonus_;
  bool reports_entropy_;
};

template <Over kAverage>
class Ppo : public TokenLoss {
 public:
  explicit Ppo(Options& options)
      : shared_(options, {.clip_low = 0.2, .clip_high = 0.2, .average = kAverage}),
        dual_clip_(options.NonNegative("dual_clip", 0,
                                       "Caps the probability ratio at this value where the "
                                       "advantage is negative; 0 turns the cap off")) {
    if (dual_clip_ > 0 && dual_clip_ <= 1) options.Refuse("dual_clip", "must be above 1, or 0");
  }

  Needs needs() const override { return shared_.needs(); }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor advantage = in.advantage();
    const at::Tensor ratio = Shared::Ratio(in.log_prob() - in.old_log_prob());
    const at::Tensor clipped = shared_.IsClipped(ratio, advantage);
    const at::Tensor capped = (advantage < -kTie) & (ratio > dual_clip_);
    at::Tensor effective_ratio = at::where(clipped, shared_.Clipped(ratio), ratio);
    if (dual_clip_ > 0) effective_ratio = at::where(capped, dual_clip_, effective_ratio);
    shared_.AddTerms(in, -advantage * effective_ratio, clipped, out);
    if (dual_clip_ > 0) out.Report("dual_clip_fraction", PerToken(capped));
  }

 private:
  Shared shared_;
  double dual_clip_;
};
KEEL_REGISTER_LOSS("ppo", Ppo<Over::kTokens>, "The clipped policy gradient, averaged over tokens");
KEEL_REGISTER_LOSS(
    "grpo", Ppo<Over::kSequenceMeans>,
    "The clipped policy gradient, averaged within each response and then over responses");

class Cispo : public TokenLoss {
 public:
  explicit Cispo(Options& options)
      : shared_(options, {.clip_low = 1, .clip_high = 4, .average = Over::kTokens}) {}

  Needs needs() const override { return shared_.needs(); }
  bool stops_gradient() const override { return true; }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor ratio = Shared::Ratio(in.log_prob() - in.old_log_prob()).detach();
    const at::Tensor weight = shared_.Clipped(ratio);
    shared_.AddTerms(in, -weight * in.advantage() * in.log_prob(), (weight - ratio).abs() > kTie,
                     out);
  }

 private:
  Shared shared_;
};
KEEL_REGISTER_LOSS(
    "cispo", Cispo,
    "A policy gradient with clipped, detached importance weights, so clipped tokens still train");

class Gspo : public SequenceLoss {
 public:
  explicit Gspo(Options& options)
      : shared_(options, {.clip_low = 3e-4, .clip_high = 4e-4, .average = Over::kSequenceMeans}) {}

  Needs needs() const override { return shared_.needs(); }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor ratio = in.Spread(Shared::Ratio(in.Mean(in.log_prob() - in.old_log_prob())));
    const at::Tensor clipped = shared_.IsClipped(ratio, in.advantage());
    shared_.AddTerms(in, -in.advantage() * at::where(clipped, shared_.Clipped(ratio), ratio),
                     clipped, out);
  }

 private:
  Shared shared_;
};
KEEL_REGISTER_LOSS("gspo", Gspo,
                   "The clipped policy gradient, with one probability ratio for each response");

}  // namespace
}  // namespace keel
