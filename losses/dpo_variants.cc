// Variants of DPO: other losses on the same implicit rewards, beta x log(policy / reference).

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

// Azar et al., 2023. Each response's log-ratio is divided by its length.
class Ipo : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const override {
    const at::Tensor gap =
        rewards.chosen / in.Chosen(in.length()) - rewards.rejected / in.Rejected(in.length());
    out.Minimize("ipo", PerExample(((gap - 0.5) / beta_).square()));
  }
};
KEEL_REGISTER_LOSS(
    "ipo", Ipo, "A squared loss that pulls DPO's length-normalised margin toward a fixed target");

// Zhao et al., 2023, with the rewards of Liu et al., 2023.
class Hinge : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("hinge", PerExample(at::relu(1 - rewards.margin)));
  }
};
KEEL_REGISTER_LOSS("hinge", Hinge, "The hinge loss on DPO's reward margin, max(0, 1 - margin)");

// Chowdhury et al., 2024.
class RobustDpo : public Variant {
 public:
  explicit RobustDpo(Options& options)
      : Variant(options), label_smoothing_(ReadLabelSmoothing(options, 0.1)) {}

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor unbiased = (1 - label_smoothing_) * Logistic(rewards.margin) -
                                label_smoothing_ * Logistic(-rewards.margin);
    out.Minimize("robust_dpo", PerExample(unbiased / (1 - 2 * label_smoothing_)));
  }

 private:
  double label_smoothing_;
};
KEEL_REGISTER_LOSS("robust_dpo", RobustDpo,
                   "DPO, debiased for a known rate of flipped preference labels");

// APO-zero and APO-down are from D'Oosterlinck et al., 2024.
class ApoZero : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("apo_zero", PerExample(1 - rewards.chosen.sigmoid() + rewards.rejected.sigmoid()));
  }
};
KEEL_REGISTER_LOSS("apo_zero", ApoZero,
                   "Raises the chosen response's likelihood and lowers the rejected one's");

class ApoDown : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("apo_down", PerExample(rewards.chosen.sigmoid() + 1 - rewards.margin.sigmoid()));
  }
};
KEEL_REGISTER_LOSS("apo_down", ApoDown,
                   "Lowers the likelihood of both responses, and the rejected one's more");

}  // namespace
}  // namespace keel
