// Alignment via Optimal Transport (Melnyk et al., 2024). It compares distributions over the batch,
// quantile by quantile, and not each pair with itself.

#include "losses/pairs.h"

namespace keel {
namespace {

template <bool kIsPaired>
class Aot : public BatchLoss {
 public:
  explicit Aot(Options& options)
      : reward_(options), label_smoothing_(ReadLabelSmoothing(options)) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const BatchScores& in, Terms& out) const override {
    const Rewards rewards(in, reward_.Of(in));
    if (kIsPaired) {
      const Rewards of_reference(in, reward_.Sum(in, in.reference_log_prob()));
      out.Minimize("aot", Dominance(rewards.margin + of_reference.margin, of_reference.margin));
    } else {
      out.Minimize("aot_unpaired", Dominance(rewards.chosen, rewards.rejected));
    }
    rewards.Report(out);
  }

 private:
  // The loss for each quantile of `high` that is not above that of `low`.
  Values Dominance(const at::Tensor& high, const at::Tensor& low) const {
    return PerExample(Logistic(high.msort() - low.msort(), label_smoothing_));
  }

  ImplicitReward reward_;
  double label_smoothing_;
};
KEEL_REGISTER_LOSS(
    "aot", Aot<true>,
    "Raises each quantile of the batch's log-probability margins above the reference's");
KEEL_REGISTER_LOSS(
    "aot_unpaired", Aot<false>,
    "Raises each quantile of the batch's chosen rewards above that of its rejected ones");

}  // namespace
}  // namespace keel
