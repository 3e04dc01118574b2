// What all losses on rollouts have in common. Each is a *rule*: a class that is constructed from
// its Options, and whose Apply returns a Surrogate. MakePolicyLoss adds the rest.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "framework/training/objective/loss.h"

namespace keel {

// A rule's results for each token.
struct Surrogate {
  at::Tensor loss;
  at::Tensor clipped;  // Where a clip is active. It is undefined for a rule that has none.
};

// A rule derives from this, and hides the members in which it differs.
struct PolicyRule {
  static constexpr Average::Over kAverage = Average::Over::kTokens;
  static constexpr bool kStopsGradient = false;

  static at::Tensor LogRatio(const TokenScores& in) { return in.log_prob() - in.old_log_prob(); }
  // Clamping the log-ratio keeps the gradient within float32's range.
  static at::Tensor Ratio(const at::Tensor& log_ratio) { return log_ratio.clamp(-20, 20).exp(); }
  // Where `x` is only rounding error, its absolute value has no gradient.
  static at::Tensor Abs(const at::Tensor& x) { return at::where(x.abs() > kTie, x.abs(), 0); }

  // True where `change` has left [low, high] in the direction that the advantage favours.
  static at::Tensor IsOutside(const at::Tensor& change, double low, double high,
                              const at::Tensor& advantage) {
    return ((advantage > kTie) & (change > high + kTie)) |
           ((advantage < -kTie) & (change < low - kTie));
  }
};

// Turns a rule's surrogate into terms. It weights the tokens, and adds the KL and entropy terms.
class PolicyTerms {
 public:
  PolicyTerms(Options& options, Average::Over average);

  Needs needs() const;
  // Returns the narrowest scope in which the tokens' weights can be computed.
  Loss::Scope scope() const;

  // Each of these returns the surrogate's `loss` times the weights that its scope allows.
  at::Tensor Weighted(const TokenScores& in, const at::Tensor& loss) const;
  at::Tensor Weighted(const SequenceScores& in, const at::Tensor& loss) const;
  at::Tensor Weighted(const BatchScores& in, const at::Tensor& loss) const;

  void Add(const TokenScores& in, const Surrogate& surrogate, Terms& out) const;

 private:
  at::Tensor Kl(const at::Tensor& log_ratio) const;
  at::Tensor SamplerLogRatio(const TokenScores& in) const;
  at::Tensor ImportanceWeight(const at::Tensor& log_ratio) const;

  Average average_;
  double kl_coefficient_;
  std::string kl_estimator_;
  double entropy_bonus_;
  bool reports_entropy_;
  double top_entropy_;
  std::string importance_;
  double least_importance_;
  double most_importance_;
  std::string sampler_key_;
};

template <typename Rule, typename Base, typename Input>
class PolicyLoss : public Base {
 public:
  PolicyLoss(Rule rule, PolicyTerms terms) : rule_(std::move(rule)), terms_(std::move(terms)) {}

  Needs needs() const override { return terms_.needs(); }
  bool stops_gradient() const override { return Rule::kStopsGradient; }

  void Compute(const Input& in, Terms& out) const override {
    const Surrogate surrogate = rule_.Apply(in);
    terms_.Add(in, {terms_.Weighted(in, surrogate.loss), surrogate.clipped}, out);
    if constexpr (requires { rule_.Report(in, out); }) rule_.Report(in, out);
  }

 private:
  Rule rule_;
  PolicyTerms terms_;
};

// The loss has the narrowest scope that both the rule's Apply and the options allow.
template <typename Rule>
std::unique_ptr<Loss> MakePolicyLoss(Options& options) {
  const Rule rule(options);
  const PolicyTerms terms(options, Rule::kAverage);
  if constexpr (requires(const TokenScores& in) { rule.Apply(in); }) {
    if (terms.scope() == Loss::Scope::kToken)
      return std::make_unique<PolicyLoss<Rule, TokenLoss, TokenScores>>(rule, terms);
  }
  if constexpr (requires(const SequenceScores& in) { rule.Apply(in); }) {
    if (terms.scope() != Loss::Scope::kBatch)
      return std::make_unique<PolicyLoss<Rule, SequenceLoss, SequenceScores>>(rule, terms);
  }
  return std::make_unique<PolicyLoss<Rule, BatchLoss, BatchScores>>(rule, terms);
}

#define KEEL_REGISTER_POLICY_RULE(name, Rule, summary)                           \
  [[maybe_unused]] static const bool KEEL_CONCAT(kKeelRegistered, __COUNTER__) = \
      Registry<Loss>::AddFactory(name, summary, MakePolicyLoss<Rule>)

}  // namespace keel
