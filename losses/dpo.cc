// Direct Preference Optimization (Rafailov et al., 2023).

#include "framework/loss/loss.h"

namespace keel {
namespace {

class Dpo : public SequenceLoss {
 public:
  explicit Dpo(Options& options)
      : beta_(options.Positive("beta", 0.1, "How strongly the policy is held to the reference")) {}

  Needs needs() const override { return {.responses = Responses::kPair, .reference = true}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor reward = beta_ * in.Sum(in.log_prob() - in.reference_log_prob());
    const at::Tensor margin = in.Chosen(reward) - in.Rejected(reward);
    out.Minimize("dpo", PerExample(-at::log_sigmoid(margin)));
    out.Report("accuracy", PerExample(margin > kTie));
    out.Report("margin", PerExample(margin));
    out.Report("chosen_reward", PerExample(in.Chosen(reward)));
    out.Report("rejected_reward", PerExample(in.Rejected(reward)));
  }

 private:
  double beta_;
};
KEEL_REGISTER_LOSS("dpo", Dpo, "Prefers the chosen response, relative to a frozen reference model");

}  // namespace
}  // namespace keel
