// DPO, as a starting point for your own loss.
#include <keel/loss.h>

namespace keel {
namespace {

// A SequenceLoss may depend on a whole example. Its tokens may be split over ranks, so combine them
// only with the pooling methods, such as Sum.
class MyLoss : public SequenceLoss {
 public:
  explicit MyLoss(Options& options)
      : beta_(options.Positive("beta", 0.1, "How strongly the policy is held to the reference")) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor reward = beta_ * in.Sum(in.log_prob() - in.reference_log_prob());
    const at::Tensor margin = in.Chosen(reward) - in.Rejected(reward);
    out.Minimize("preference", PerExample(-at::log_sigmoid(margin)));
    out.Report("accuracy", PerExample(margin > kTie));
  }

 private:
  double beta_;
};
KEEL_REGISTER_LOSS("my_loss", MyLoss, "Prefers the chosen response");

}  // namespace
}  // namespace keel
