// A reward model: Bradley and Terry, 1952, with the margin of Touvron et al., 2023, and the
// centring of Eisenstein et al., 2023.

#include <string>

#include "losses/pairs.h"

namespace keel {
namespace {

class RewardModelLoss : public SequenceLoss {
 public:
  explicit RewardModelLoss(Options& options)
      : margin_(options.NonNegative(
            "margin", 0, "The margin by which the chosen reward should exceed the rejected one")),
        margin_key_(options.String(
            "margin_key", "",
            "The key under which a row holds its own margin, which is added to the margin option")),
        center_coefficient_(options.NonNegative("center_coefficient", 0,
                                                "The coefficient of (chosen reward + rejected "
                                                "reward)^2, which centres the rewards on 0")) {}

  Needs needs() const override {
    Needs needs = {.responses = Responses::kPair, .scalar_head = ScalarHead::kAfterToken};
    if (!margin_key_.empty()) needs.columns = {{margin_key_}};
    return needs;
  }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const Rewards rewards(in, in.Last(in.scalar()));
    at::Tensor excess = rewards.margin - margin_;
    if (!margin_key_.empty()) excess -= in.example_column(margin_key_);
    out.Minimize("bradley_terry", PerExample(Logistic(excess)));
    if (center_coefficient_ > 0)
      out.Minimize("off_center", PerExample((rewards.chosen + rewards.rejected).square()),
                   center_coefficient_);
    rewards.Report(out);
  }

 private:
  double margin_;
  std::string margin_key_;
  double center_coefficient_;
};
KEEL_REGISTER_LOSS("reward", RewardModelLoss,
                   "Trains a scalar head to score the chosen response higher");

}  // namespace
}  // namespace keel
