// Next-token cross-entropy, with label smoothing (Szegedy et al., 2016) and z-loss (Chowdhery et
// al., 2022).

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

class CrossEntropy : public TokenLoss {
 public:
  explicit CrossEntropy(Options& options)
      : average_(Average::Read(options)),
        smoothing_(options.Fraction(
            "label_smoothing", 0,
            "The fraction of the target's probability that is spread evenly over the vocabulary")),
        z_loss_(options.NonNegative(
            "z_loss", 0, "The coefficient of the z-loss, the squared log-sum-exp of the logits")),
        reports_accuracy_(options.Bool("report_accuracy", true,
                                       "Logs how often the target token has the largest logit")),
        reports_entropy_(options.Bool("report_entropy", false,
                                      "Logs the entropy of the predicted distribution")) {
    const std::string token_key =
        options.String("token_weight_key", "",
                       "The key under which a row holds a loss weight for each response token");
    const std::string row_key = options.String(
        "row_weight_key", "", "The key under which a row holds a loss weight for the whole row");
    if (!token_key.empty()) weights_.push_back({.key = token_key, .per = Per::kToken, .lowest = 0});
    if (!row_key.empty()) weights_.push_back({.key = row_key, .lowest = 0});
    if (!row_key.empty() && average_.over == Average::Over::kSequenceMeans) {
      options.Refuse("row_weight_key", "would cancel under average = sequence_means");
    }
  }

  Needs needs() const override { return {.columns = weights_}; }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor nll = -in.log_prob();
    at::Tensor weight = at::ones_like(nll);
    for (const NumberColumn& column : weights_) weight *= in.column(column.key);
    const auto each = [&](const at::Tensor& x, Average average) {
      return PerToken(x, average).WeightedBy(weight);
    };

    if (smoothing_ > 0) {
      out.Minimize("cross_entropy",
                   each(at::lerp(nll, in.log_sum_exp() - in.mean_logit(), smoothing_), average_));
      out.Report("nll", each(nll, average_));
    } else {
      out.Minimize("cross_entropy", each(nll, average_));
    }
    if (z_loss_ > 0) out.Minimize("z_loss", each(in.log_sum_exp().square(), average_), z_loss_);
    if (reports_accuracy_) out.Report("accuracy", each(in.top_is_right(), {}));
    if (reports_entropy_) out.Report("entropy", each(in.entropy(), {}));
  }

 private:
  Average average_;
  double smoothing_;
  double z_loss_;
  bool reports_accuracy_;
  bool reports_entropy_;
  std::vector<NumberColumn> weights_;
};
KEEL_REGISTER_LOSS("cross_entropy", CrossEntropy, "The negative log-probability of each token");

}  // namespace
}  // namespace keel
