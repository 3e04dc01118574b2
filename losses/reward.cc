// A reward model: Bradley and Terry, 1952, with the margin of Touvron et al., 2023, and the
// centring of Eisenstein et al., 2023.

#include <string>

#include "losses/pairs.h"

namespace keel {
namespace {

class Reward : public SequenceLoss {
 public:
  explicit Reward(Options& options)
      : margin_(options.NonNegative("margin", 0, "By how much the chosen response should win")),
        margin_key_(
            options.String("margin_key", "", "The key of a row's own margin, which is added")),
        centring_(options.NonNegative("center_coefficient", 0,
                                      "Of the squared sum of a pair's rewards")) {}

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
    if (centring_ > 0)
      out.Minimize("off_center", PerExample((rewards.chosen + rewards.rejected).square()),
                   centring_);
    rewards.Report(out);
  }

 private:
  double margin_;
  std::string margin_key_;
  double centring_;
};
KEEL_REGISTER_LOSS("reward", Reward, "Trains a scalar head to score the chosen response higher");

}  // namespace
}  // namespace keel
