// Next-token cross-entropy.

#include "framework/loss/loss.h"

namespace keel {
namespace {

class CrossEntropy : public TokenLoss {
 public:
  explicit CrossEntropy(Options& options) : average_(Average::Read(options)) {}

  void Compute(const TokenScores& in, Terms& out) const override {
    out.Minimize("cross_entropy", PerToken(-in.log_prob(), average_));
  }

 private:
  Average average_;
};
KEEL_REGISTER_LOSS("cross_entropy", CrossEntropy, "The negative log-probability of each token");

}  // namespace
}  // namespace keel
