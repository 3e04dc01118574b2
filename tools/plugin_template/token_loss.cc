// A focal loss, as a starting point for your own loss. It is cross-entropy that down-weights the
// tokens that are already likely.
#include <keel/loss.h>

namespace keel {
namespace {

// In a TokenLoss, each token's value may depend only on that token.
class MyLoss : public TokenLoss {
 public:
  explicit MyLoss(Options& options)
      : focus_(options.Fraction(
            "focus", 1,
            "How strongly likely tokens are down-weighted; 0 gives plain cross-entropy")) {}

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor log_prob = in.log_prob();
    out.Minimize("focal", PerToken(-(1 - focus_ * log_prob.exp()).square() * log_prob));
    out.Report("accuracy", PerToken(in.top_is_right()));
  }

 private:
  double focus_;
};
KEEL_REGISTER_LOSS("my_loss", MyLoss, "Cross-entropy that down-weights likely tokens");

}  // namespace
}  // namespace keel
