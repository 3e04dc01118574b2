// Dynamic fine-tuning (Wu et al., 2025).

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

class Dft : public TokenLoss {
 public:
  explicit Dft(Options& options) : average_(Average::Read(options)) {}

  bool stops_gradient() const override { return true; }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor log_prob = in.log_prob();
    out.Minimize("dft", PerToken(-log_prob.detach().exp() * log_prob, average_));
    out.Report("nll", PerToken(-log_prob, average_));
    out.Report("accuracy", PerToken(in.top_is_right()));
  }

 private:
  Average average_;
};
KEEL_REGISTER_LOSS("dft", Dft, "Cross-entropy, scaled by each token's own probability");

}  // namespace
}  // namespace keel
