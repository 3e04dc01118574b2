// Other functions of DPO's rewards.

#include "losses/pairs.h"

namespace keel {
namespace {

class Variant : public SequenceLoss {
 public:
  explicit Variant(Options& options)
      : beta_(options.Positive("beta", 0.1, "How strongly the policy is held to the reference")) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const final {
    const Rewards rewards(in, beta_ * in.Sum(in.log_prob() - in.reference_log_prob()));
    Minimize(in, rewards, out);
    rewards.Report(out);
  }

 protected:
  virtual void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const = 0;

  double beta_;
};

// Azar et al., 2023. Its log-ratios are for each token.
class Ipo : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const override {
    const at::Tensor gap =
        rewards.chosen / in.Chosen(in.length()) - rewards.rejected / in.Rejected(in.length());
    out.Minimize("ipo", PerExample(((gap - 0.5) / beta_).square()));
  }
};
KEEL_REGISTER_LOSS("ipo", Ipo, "Draws DPO's margin, for each token, to a fixed size");

// Zhao et al., 2023, with the rewards of Liu et al., 2023.
class Hinge : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("hinge", PerExample(at::relu(1 - rewards.margin)));
  }
};
KEEL_REGISTER_LOSS("hinge", Hinge, "Raises DPO's margin to 1, and no further");

// Chowdhury et al., 2024.
class RobustDpo : public Variant {
 public:
  explicit RobustDpo(Options& options)
      : Variant(options), flipped_(ReadLabelSmoothing(options, 0.1)) {}

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor unbiased =
        (1 - flipped_) * Logistic(rewards.margin) - flipped_ * Logistic(-rewards.margin);
    out.Minimize("robust_dpo", PerExample(unbiased / (1 - 2 * flipped_)));
  }

 private:
  double flipped_;
};
KEEL_REGISTER_LOSS("robust_dpo", RobustDpo, "DPO, unbiased where some preferences are wrong");

// Both of these are from D'Oosterlinck et al., 2024.
class ApoZero : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("apo_zero", PerExample(1 - rewards.chosen.sigmoid() + rewards.rejected.sigmoid()));
  }
};
KEEL_REGISTER_LOSS("apo_zero", ApoZero, "Raises the chosen response and lowers the rejected one");

class ApoDown : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("apo_down", PerExample(rewards.chosen.sigmoid() + 1 - rewards.margin.sigmoid()));
  }
};
KEEL_REGISTER_LOSS("apo_down", ApoDown, "Lowers both responses, the rejected one further");

}  // namespace
}  // namespace keel
