// Cross-entropy on the hardest tokens of each step, as a starting point for your own loss.
#include <keel/loss.h>

namespace keel {
namespace {

// A BatchLoss sees the whole global batch, so it may sort it or take a quantile.
class MyLoss : public BatchLoss {
 public:
  explicit MyLoss(Options& options)
      : skipped_(options.Fraction("skipped", 0.5,
                                  "The fraction of tokens to leave out, easiest first")) {}

  void Compute(const BatchScores& in, Terms& out) const override {
    const at::Tensor nll = -in.log_prob();
    const at::Tensor is_hard = nll >= nll.quantile(skipped_) - kTie;
    out.Minimize("hard_nll", PerToken(nll).WeightedBy(is_hard));
    out.Report("nll", PerToken(nll));
  }

 private:
  double skipped_;
};
KEEL_REGISTER_LOSS("my_loss", MyLoss, "Cross-entropy on the batch's hardest tokens");

}  // namespace
}  // namespace keel
