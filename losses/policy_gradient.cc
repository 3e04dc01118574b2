// The clipped policy gradients: PPO (Schulman et al., 2017) with the dual clip of Ye et al., 2020;
// GRPO (Shao et al., 2024); CISPO (MiniMax, 2025); and GSPO (Zheng et al., 2025).

#include "losses/policy.h"

namespace keel {
namespace {

using Over = Average::Over;

class ClippedRule : public PolicyRule {
 protected:
  ClippedRule(Options& options, double low, double high)
      : min_ratio_(1 -
                   options.Fraction("clip_low", low,
                                    "The probability ratio is clipped from below at 1 - clip_low")),
        max_ratio_(1 + options.NonNegative(
                           "clip_high", high,
                           "The probability ratio is clipped from above at 1 + clip_high")) {}

  // No ratio comes near 1e30, and clamp rejects a bound that overflows float32.
  at::Tensor Clipped(const at::Tensor& ratio) const {
    return ratio.clamp(min_ratio_, max_ratio_ < 1e30 ? max_ratio_ : 1e30);
  }

  // Where PPO's clip is active, the token gets no policy gradient.
  Surrogate Pessimistic(const at::Tensor& ratio, const at::Tensor& advantage) const {
    const at::Tensor clipped = IsOutside(ratio, min_ratio_, max_ratio_, advantage);
    return {-advantage * at::where(clipped, Clipped(ratio), ratio), clipped};
  }

 private:
  double min_ratio_;
  double max_ratio_;
};

class Ppo : public ClippedRule {
 public:
  explicit Ppo(Options& options)
      : ClippedRule(options, 0.2, 0.2),
        dual_clip_(options.NonNegative("dual_clip", 0,
                                       "Caps the probability ratio at this value where the "
                                       "advantage is negative; 0 turns the cap off")) {
    if (dual_clip_ > 0 && dual_clip_ <= 1) options.Refuse("dual_clip", "must be above 1, or 0");
  }

  Surrogate Apply(const TokenScores& in) const {
    const at::Tensor advantage = in.advantage();
    Surrogate surrogate = Pessimistic(Ratio(LogRatio(in)), advantage);
    if (dual_clip_ > 0)
      surrogate.loss = at::where(IsCapped(in), -advantage * dual_clip_, surrogate.loss);
    return surrogate;
  }

  void Report(const TokenScores& in, Terms& out) const {
    if (dual_clip_ > 0) out.Report("dual_clip_fraction", PerToken(IsCapped(in)));
  }

 private:
  at::Tensor IsCapped(const TokenScores& in) const {
    return (in.advantage() < -kTie) & (Ratio(LogRatio(in)) > dual_clip_);
  }

  double dual_clip_;
};
KEEL_REGISTER_POLICY_RULE("ppo", Ppo, "The clipped policy gradient, averaged over tokens");

struct Grpo : Ppo {
  static constexpr Over kAverage = Over::kSequenceMeans;
  using Ppo::Ppo;
};
KEEL_REGISTER_POLICY_RULE(
    "grpo", Grpo,
    "The clipped policy gradient, averaged within each response and then over responses");

struct Cispo : ClippedRule {
  static constexpr bool kStopsGradient = true;

  explicit Cispo(Options& options) : ClippedRule(options, 1, 4) {}

  Surrogate Apply(const TokenScores& in) const {
    const at::Tensor ratio = Ratio(LogRatio(in)).detach();
    const at::Tensor weight = Clipped(ratio);
    return {-weight * in.advantage() * in.log_prob(), (weight - ratio).abs() > kTie};
  }
};
KEEL_REGISTER_POLICY_RULE(
    "cispo", Cispo,
    "A policy gradient with clipped, detached importance weights, so clipped tokens still train");

struct Gspo : ClippedRule {
  static constexpr Over kAverage = Over::kSequenceMeans;

  explicit Gspo(Options& options) : ClippedRule(options, 3e-4, 4e-4) {}

  Surrogate Apply(const SequenceScores& in) const {
    return Pessimistic(in.Spread(Ratio(in.Mean(LogRatio(in)))), in.advantage());
  }
};
KEEL_REGISTER_POLICY_RULE(
    "gspo", Gspo, "The clipped policy gradient, with one probability ratio for each response");

}  // namespace
}  // namespace keel
