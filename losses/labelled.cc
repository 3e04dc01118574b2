// Losses on single responses that are labelled good or bad: KTO (Ethayarajh et al., 2024), and
// APO-zero without pairs (D'Oosterlinck et al., 2024).

#include <string>

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// Moves a good response's reward above a baseline, and a bad one's below it.
class LabelledRule {
 public:
  explicit LabelledRule(Options& options)
      : beta_(options.Positive("beta", 0.1, "How strongly the policy is held to the reference")),
        key_(options.String(
            "label_key", "label",
            "The key under which a row holds true for a good response and false for a bad one")),
        good_weight_(
            options.NonNegative("desirable_weight", 1, "A factor on the loss of good responses")),
        bad_weight_(options.NonNegative("undesirable_weight", 1,
                                        "A factor on the loss of bad responses")) {}

  Needs needs(bool mismatched) const {
    return {.reference = true,
            .columns = {{.key = key_, .lowest = 0, .highest = 1}},
            .mismatched = mismatched};
  }

  void AddTerms(std::string_view name, const SequenceScores& in, double baseline,
                Terms& out) const {
    const at::Tensor good = in.sequence_column(key_);
    const at::Tensor reward = beta_ * in.Sum(in.log_prob() - in.reference_log_prob());
    const at::Tensor liking = (reward - beta_ * baseline).sigmoid();
    out.Minimize(
        name, PerSequence(good_weight_ * good * (1 - liking) + bad_weight_ * (1 - good) * liking));
    out.Report("chosen_reward", PerSequence(reward).WeightedBy(good));
    out.Report("rejected_reward", PerSequence(reward).WeightedBy(1 - good));
  }

 private:
  double beta_;
  std::string key_;
  double good_weight_;
  double bad_weight_;
};

class Kto : public BatchLoss {
 public:
  explicit Kto(Options& options) : labelled_(options) {}

  Needs needs() const override { return labelled_.needs(/*mismatched=*/true); }

  void Compute(const BatchScores& in, Terms& out) const override {
    const at::Tensor kl = in.mismatched_log_ratio().mean().clamp_min(0);
    labelled_.AddTerms("kto", in, kl.item<double>(), out);
    out.Report("kl", PerSequence(kl.expand_as(in.length())));
  }

 private:
  LabelledRule labelled_;
};
KEEL_REGISTER_LOSS(
    "kto", Kto, "Raises good responses and lowers bad ones, relative to the batch's KL divergence");

class ApoZeroUnpaired : public SequenceLoss {
 public:
  explicit ApoZeroUnpaired(Options& options) : labelled_(options) {}

  Needs needs() const override { return labelled_.needs(/*mismatched=*/false); }

  void Compute(const SequenceScores& in, Terms& out) const override {
    labelled_.AddTerms("apo_zero_unpaired", in, /*baseline=*/0, out);
  }

 private:
  LabelledRule labelled_;
};
KEEL_REGISTER_LOSS("apo_zero_unpaired", ApoZeroUnpaired,
                   "Raises the likelihood of good responses and lowers that of bad ones");

}  // namespace
}  // namespace keel
