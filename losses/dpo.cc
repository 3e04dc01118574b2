// Direct Preference Optimization (Rafailov et al., 2023), with the label smoothing of Mitchell,
// 2023.

#include "losses/pairs.h"

namespace keel {
namespace {

class Dpo : public SequenceLoss {
 public:
  explicit Dpo(Options& options)
      : reward_(options), label_smoothing_(ReadLabelSmoothing(options)) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const Rewards rewards(in, reward_.Of(in));
    out.Minimize("dpo", PerExample(Logistic(rewards.margin, label_smoothing_)));
    rewards.Report(out);
  }

 private:
  ImplicitReward reward_;
  double label_smoothing_;
};
KEEL_REGISTER_LOSS("dpo", Dpo, "Prefers the chosen response, relative to a frozen reference model");

}  // namespace
}  // namespace keel
