// A focal loss, to start from: cross-entropy that eases off the tokens that are already likely.
#include <keel/loss.h>

namespace keel {
namespace {

// Each token's value depends on that token alone.
class MyLoss : public TokenLoss {
 public:
  explicit MyLoss(Options& options)
      : focus_(options.Fraction("focus", 1, "How much less a certain token counts")) {}

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor log_prob = in.log_prob();
    out.Minimize("focal", PerToken(-(1 - focus_ * log_prob.exp()).square() * log_prob));
    out.Report("accuracy", PerToken(in.top_is_right()));
  }

 private:
  double focus_;
};
KEEL_REGISTER_LOSS("my_loss", MyLoss, "Cross-entropy that eases off likely tokens");

}  // namespace
}  // namespace keel
