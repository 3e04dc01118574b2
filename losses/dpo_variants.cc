// Variants of DPO: other losses on the same implicit rewards, beta x log(policy / reference).

#include <cmath>

#include "losses/pairs.h"

namespace keel {
namespace {

class Variant : public SequenceLoss {
 public:
  explicit Variant(Options& options) : reward_(options) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const final {
    const Rewards rewards(in, reward_.Of(in));
    Minimize(in, rewards, out);
    rewards.Report(out);
  }

 protected:
  virtual void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const = 0;

  static at::Tensor MarginPerToken(const SequenceScores& in, const Rewards& rewards) {
    return rewards.chosen / in.Chosen(in.length()) - rewards.rejected / in.Rejected(in.length());
  }

  ImplicitReward reward_;
};

// Azar et al., 2023. Each response's log-ratio is divided by its length.
class Ipo : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const override {
    out.Minimize("ipo",
                 PerExample(((MarginPerToken(in, rewards) - 0.5) / reward_.beta()).square()));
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

// Ji et al., 2024.
class ExoPair : public Variant {
 public:
  explicit ExoPair(Options& options)
      : Variant(options), label_smoothing_(ReadLabelSmoothing(options, 1e-3)) {
    if (label_smoothing_ == 0) options.Refuse("label_smoothing", "must be above 0");
  }

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor& margin = rewards.margin;
    const at::Tensor chosen = at::log_sigmoid(margin) - std::log1p(-label_smoothing_);
    const at::Tensor rejected = at::log_sigmoid(-margin) - std::log(label_smoothing_);
    out.Minimize("exo_pair",
                 PerExample(margin.sigmoid() * chosen + (-margin).sigmoid() * rejected));
  }

 private:
  double label_smoothing_;
};
KEEL_REGISTER_LOSS("exo_pair", ExoPair,
                   "The KL divergence from the model's preference to the smoothed label");

// Chen et al., 2024.
class NcaPair : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor regulariser = (Logistic(-rewards.chosen) + Logistic(-rewards.rejected)) / 2;
    out.Minimize("nca_pair", PerExample(Logistic(rewards.chosen) + regulariser));
  }
};
KEEL_REGISTER_LOSS(
    "nca_pair", NcaPair,
    "Noise-contrastive alignment, which trains each reward's value and not only the margin");

// Jung et al., 2024.
class BcoPair : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    out.Minimize("bco_pair", PerExample(Logistic(rewards.chosen) + Logistic(-rewards.rejected)));
  }
};
KEEL_REGISTER_LOSS("bco_pair", BcoPair, "Classifies each response by the sign of its reward");

// Wu et al., 2024.
class SppoHard : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor error = (rewards.chosen - 0.5).square() + (rewards.rejected + 0.5).square();
    out.Minimize("sppo_hard", PerExample(error / (reward_.beta() * reward_.beta())));
  }
};
KEEL_REGISTER_LOSS(
    "sppo_hard", SppoHard,
    "A squared loss that pulls the chosen reward to 1/2 and the rejected one to -1/2");

// Lu et al., 2024.
class DiscoPop : public Variant {
 public:
  explicit DiscoPop(Options& options)
      : Variant(options),
        tau_(options.Positive("tau", 0.05,
                              "The width of the margin over which the logistic loss turns into the "
                              "exponential one")) {}

  void Minimize(const SequenceScores& /*in*/, const Rewards& rewards, Terms& out) const override {
    const at::Tensor& margin = rewards.margin;
    // The clamp keeps the exponential finite where its share is 0.
    const at::Tensor exponential = (-margin).clamp_max(80).exp();
    out.Minimize("discopop",
                 PerExample(at::lerp(Logistic(margin), exponential, (margin / tau_).sigmoid())));
  }

 private:
  double tau_;
};
KEEL_REGISTER_LOSS("discopop", DiscoPop,
                   "Blends the logistic and the exponential loss by the size of the margin");

// The length-normalised DPO of Lambert et al., 2024.
class SigmoidNorm : public Variant {
 public:
  using Variant::Variant;

  void Minimize(const SequenceScores& in, const Rewards& rewards, Terms& out) const override {
    out.Minimize("sigmoid_norm", PerExample(Logistic(MarginPerToken(in, rewards))));
  }
};
KEEL_REGISTER_LOSS("sigmoid_norm", SigmoidNorm,
                   "DPO with each reward divided by its response's length");

}  // namespace
}  // namespace keel
