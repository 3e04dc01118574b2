// Correct losses that only tests use.

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// 0, with the gradient of the log-probability.
at::Tensor Slope(const TokenScores& in) { return in.log_prob() - in.log_prob().detach(); }

class Given : public TokenLoss {
 public:
  explicit Given(Options& options)
      : average_(Average::Read(options)),
        sign_(options.Bool("negated", false, "") ? -1 : 1),
        ignored_(options.Int("ignored", -1, {.min = -1}, "An id whose weight is 0")),
        by_position_(options.Bool("weight_by_position", false, "")) {}

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor value = sign_ * in.token_id() - Slope(in);
    const at::Tensor weight = by_position_ ? in.position() : in.token_id() != ignored_;
    out.Minimize("given", PerToken(value, average_).WeightedBy(weight));
    out.Report("min_or_max", PerToken(value));
    out.Report("never", PerToken(value).WeightedBy(at::zeros_like(value)));
    out.ReportMin("least", PerToken(value));
    out.ReportMax("most", PerToken(value));
    out.ReportMax("most_of_none", PerToken(value).WeightedBy(at::zeros_like(value)));
    out.ReportSum("total", PerToken(value));
    out.ReportSum("count", PerToken(at::ones_like(value)));
  }

 private:
  Average average_;
  double sign_;
  int64_t ignored_;
  bool by_position_;
};
KEEL_REGISTER_LOSS("test_given", Given,
                   "A token's loss is its id; the gradient is cross-entropy's");

class Clipped : public TokenLoss {
 public:
  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor advantage = -in.token_id();
    const at::Tensor ratio = Slope(in).exp();
    out.Minimize("pg_loss",
                 PerToken(at::maximum(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2))));
  }
};
KEEL_REGISTER_LOSS("test_ppo", Clipped, "PPO at a ratio of 1; a token's advantage is minus its id");

class Pooled : public SequenceLoss {
 public:
  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor mean = in.Mean(in.log_prob());
    const at::Tensor spread = (in.log_prob() - in.Spread(mean)).square();
    out.Minimize("spread", PerToken(spread, {.over = Average::Over::kSequenceMeans}));
    out.Minimize("root", PerSequence((1 + in.Sum(spread)).sqrt()).WeightedBy(in.length()));

    std::vector<at::Tensor> running = in.Gather(in.log_prob());
    std::vector<at::Tensor> peaks;
    for (at::Tensor& values : running) {
      peaks.push_back(values.logsumexp(0));
      values = values.cumsum(0);
    }
    out.Minimize("running", PerToken(0.01 * in.Scatter(running).square()));
    out.Minimize("peak", PerExample(at::stack(peaks)));
    out.Report("likely", PerToken(in.position(), {.over = Average::Over::kSequenceMeans})
                             .WeightedBy(in.log_prob().exp()));
    out.ReportMax("best", PerSequence(mean));
    out.ReportSum("sequences", PerSequence(at::ones_like(mean)));
  }
};
KEEL_REGISTER_LOSS("test_pooled", Pooled, "Every kind of pooling, one feeding another");

class Listwise : public SequenceLoss {
 public:
  Needs needs() const override {
    return {.responses = Responses::kGroup, .columns = {{"rewards", Per::kSequence}}};
  }

  void Compute(const SequenceScores& in, Terms& out) const override {
    std::vector<at::Tensor> groups = in.Groups(in.Mean(in.log_prob()));
    for (at::Tensor& group : groups) group = group.log_softmax(0);
    out.Minimize("listwise",
                 PerSequence(-at::cat(groups)).WeightedBy(in.sequence_column("rewards")));
  }
};
KEEL_REGISTER_LOSS("test_listwise", Listwise, "A softmax over each group");

class Greedy : public SequenceLoss {
 public:
  Needs needs() const override {
    return {.reference = true,
            .columns = {{"token", Per::kToken}, {"row", Per::kExample}, {"absent", Per::kToken, 2}},
            .scalar_head = ScalarHead::kBeforeToken,
            .logit_values = 2,
            .teacher = true};
  }

  std::vector<at::Tensor> FromLogits(const Logits& logits) const override {
    return {(logits.model - logits.teacher).square().mean(1),
            logits.model.sigmoid().gather(1, logits.token_id.unsqueeze(1)).squeeze(1)};
  }

  void Compute(const SequenceScores& in, Terms& out) const override {
    const at::Tensor pooled =
        in.Mean(in.entropy() * in.from_logits(0) + in.mean_logit() * in.reference_log_prob());
    out.Minimize("pooled", PerExample(pooled.square()).WeightedBy(in.example_column("row")), 0.1);
    out.Minimize("value",
                 PerToken((in.scalar() - in.column("token")).square() * in.column("absent")));
    out.Minimize("rest", PerToken(in.log_sum_exp() * in.from_logits(1) -
                                  in.log_prob() / in.response_length()));
    out.Report("right", PerSequence(in.Last(in.top_is_right())));
  }
};
KEEL_REGISTER_LOSS("test_greedy", Greedy, "Asks for all that a loss on one response can");

}  // namespace
}  // namespace keel
