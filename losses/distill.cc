// Distillation from a teacher's whole distribution (Hinton et al., 2015), with the generalised
// Jensen-Shannon divergence of Agarwal et al., 2024.

#include <cmath>

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// KL(p || q), from log-probabilities. [tokens, vocabulary] -> [tokens]
at::Tensor Kl(const at::Tensor& p, const at::Tensor& q) { return (p.exp() * (p - q)).sum(1); }

class Distill : public TokenLoss {
 public:
  explicit Distill(Options& options)
      : divergence_(options.Choice(
            "divergence", {"forward_kl", "reverse_kl", "jsd"},
            "The divergence to minimise: forward_kl is KL(teacher || model), reverse_kl is "
            "KL(model || teacher), and jsd is the generalised Jensen-Shannon divergence")),
        temperature_(options.Positive("temperature", 1,
                                      "The softmax temperature of both the model and the teacher")),
        beta_(options.Fraction(
            "beta", 0.5, "The teacher's weight in the mixture distribution when divergence = jsd")),
        average_(Average::Read(options)) {
    if (divergence_ == "jsd" && (beta_ == 0 || beta_ == 1)) {
      options.Refuse("beta", "makes jsd 0; its limits are forward_kl at 0 and reverse_kl at 1");
    }
  }

  Needs needs() const override { return {.logit_values = 2, .teacher = true}; }

  std::vector<at::Tensor> FromLogits(const Logits& logits) const override {
    return {Divergence((logits.model / temperature_).log_softmax(1),
                       (logits.teacher / temperature_).log_softmax(1)),
            logits.model.argmax(1) == logits.teacher.argmax(1)};
  }

  void Compute(const TokenScores& in, Terms& out) const override {
    // Where the model equals its teacher, the gradient would be only rounding error, so the
    // divergence is masked to 0.
    const at::Tensor divergence = in.from_logits(0);
    out.Minimize("divergence", PerToken(divergence * (divergence.abs() > kTie), average_));
    out.Report("agreement", PerToken(in.from_logits(1)));
    out.Report("nll", PerToken(-in.log_prob(), average_));
  }

 private:
  at::Tensor Divergence(const at::Tensor& model, const at::Tensor& teacher) const {
    if (divergence_ == "forward_kl") return Kl(teacher, model);
    if (divergence_ == "reverse_kl") return Kl(model, teacher);
    const at::Tensor mixture = at::logaddexp(teacher + std::log(beta_), model + std::log1p(-beta_));
    return beta_ * Kl(teacher, mixture) + (1 - beta_) * Kl(model, mixture);
  }

  std::string divergence_;
  double temperature_;
  double beta_;
  Average average_;
};
KEEL_REGISTER_LOSS("distill", Distill,
                   "Distils a teacher's next-token distribution; reference.path names the teacher");

}  // namespace
}  // namespace keel
