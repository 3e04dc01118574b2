// Losses of batch scope, and the calls that lead from pairs back to sequences and tokens.

#include <algorithm>

#include "framework/training/objective/mismatched.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::ElementsAre;

// Trains on the batch's least likely half of the tokens, so that its weights depend on the scores.
class HardHalf : public BatchLoss {
 public:
  explicit HardHalf(Options& options) : is_random_(options.Bool("random", false, "")) {}

  void Compute(const BatchScores& in, Terms& out) const override {
    const at::Tensor nll = -in.log_prob();
    const at::Tensor rank = is_random_ ? at::rand_like(nll) : nll;
    out.Minimize("hard", PerToken(nll).WeightedBy(rank >= rank.quantile(0.5)));
    out.ReportMax("batch", PerSequence(at::ones_like(in.length()) * in.length().size(0)));
  }

 private:
  bool is_random_;
};
KEEL_REGISTER_LOSS("test_hard_half", HardHalf);

double MeanOfHardHalf(const at::Tensor& log_prob) {
  return -log_prob.msort().slice(0, 0, DivideRoundingUp(log_prob.size(0), 2)).mean().item<double>();
}

TEST(GatheredLossTest, WeightsMayDependOnTheScoresOfTheWholeBatch) {
  const TinyJob job(RaggedRows(7, 1), "loss.name=test_hard_half");
  job.OnEngines("dp=2 pp=2 budget=8", [](Engine& engine, const Batch& batch) {
    const double expected = MeanOfHardHalf(engine.LogProbs(batch));
    EXPECT_NEAR(engine.Train(engine.Plan(batch), {.report = true}).At("loss"), expected, 1e-12);
  });
  ExpectAsOnOneRank(job, {"budget=1", "dp=8", "cp=2 pp=2 zero=3", "sp=2 tp=2 budget=8"});
  EXPECT_THAT(job.TryRun("loss.random=true"), IsRefused("must use no random numbers"));
}

TEST(GatheredLossTest, AnEvaluationTakesBatchesOfTheGlobalBatchInFileOrder) {
  const TinyJob job(RaggedRows(7, 1), "loss.name=test_hard_half trainer.global_batch=3");
  job.OnEngines("dp=2 budget=8", [](Engine& engine, const Batch& batch) {
    const at::Tensor log_prob = engine.LogProbs(batch);
    double sum = 0;
    double tokens = 0;
    for (const auto [first, end] : {Range{0, 3}, {3, 6}, {6, 7}}) {
      const at::Tensor some = log_prob.slice(0, batch.FirstToken(first), batch.FirstToken(end));
      const auto hard = static_cast<double>(DivideRoundingUp(some.size(0), 2));
      sum += hard * MeanOfHardHalf(some);
      tokens += hard;
    }
    const Metrics evaluated = engine.Evaluate(batch);
    EXPECT_NEAR(evaluated.At("loss"), sum / tokens, 1e-12);
    EXPECT_EQ(evaluated.At("batch"), 3);
  });
}

TEST(GatheredLossTest, MismatchedResponsesAreCyclicWithinABatchAndAreCutOff) {
  const std::vector<TokenId> ids = {1, 2, 4, 8, 16, 32, 64};
  const TokenSpan all = ids;
  const std::vector<uint8_t> mask = {1, 0, 1};
  const Dataset rows = DatasetOf({{all.first(1), {all.subspan(0, 3)}, {}, {mask}},
                                  {all.first(2), {all.subspan(3, 2)}},
                                  {all.first(3), {all.subspan(5, 2)}}});
  const auto token_ids = [](const Batch& batch) {
    return ScoredTokens::Of(batch, WholeExamples(batch)).id.to(at::kDouble);
  };
  const auto sums = [&](int64_t at_once, int64_t max_length) {
    const at::Tensor result =
        MismatchedLogRatios(FirstRows(rows, 3), at_once, max_length, token_ids);
    return std::vector(result.data_ptr<double>(), result.data_ptr<double>() + 3);
  };
  EXPECT_THAT(sums(3, 9), ElementsAre(32 + 64, 1 + 4, 8 + 16));
  EXPECT_THAT(sums(2, 9), ElementsAre(8 + 16, 1 + 4, 32 + 64));
  EXPECT_THAT(sums(3, 4), ElementsAre(32 + 64, 1, 8));
}

TEST(GatheredLossTest, ItJoinsTheOnlineTrainer) {
  const TinyJob job(
      RaggedRows(5, 1),
      "loss.name=kl_cov loss.cov_fraction=0.3 loss.top_entropy_quantile=0.5 "
      "reward.name=random sample.responses=3 sample.max_tokens=4 trainer.inner_epochs=2");
  EXPECT_EQ(job.Verify({"dp=2,micro_batch_tokens=4", "tp=2,pp=2"}), absl::OkStatus());
}

class PairPlaces : public SequenceLoss {
 public:
  Needs needs() const override { return {.responses = Responses::kPair}; }

  void Compute(const SequenceScores& in, Terms& out) const override {
    out.Minimize("nll", PerToken(-in.log_prob()));
    const at::Tensor other_length = in.FromPairs(in.Rejected(in.length()), in.Chosen(in.length()));
    out.ReportSum("swapped", PerToken(in.Spread(other_length) * in.response_index()));
    out.ReportSum("repeated", PerSequence(in.FromExamples(in.Chosen(in.length()))));
  }
};
KEEL_REGISTER_LOSS("test_pair_places", PairPlaces);

class IndexSum : public TokenLoss {
 public:
  void Compute(const TokenScores& in, Terms& out) const override {
    out.Minimize("nll", PerToken(-in.log_prob()));
    out.ReportSum("weighted_ids", PerToken(in.response_index() * in.token_id()));
  }
};
KEEL_REGISTER_LOSS("test_index_sum", IndexSum);

TEST(PlacesTest, PairsLeadBackToTheirTokensAndAnIndexSkipsUnscoredTurns) {
  const TinyJob pairs(R"({"prompt_ids": [1], "chosen_ids": [2, 3, 4], "rejected_ids": [5, 6]})",
                      "loss.name=test_pair_places");
  const TinyJob turns(R"({"input_ids": [1, 2, 3, 4, 5, 6], "labels": [-100, 2, 3, -100, -100, 6]})",
                      "loss.name=test_index_sum");
  for (const char* layout : {"", "sp=3"}) {
    const Outcome outcome = pairs.Run(layout);
    EXPECT_EQ(outcome["swapped"], 2 * (0 + 1 + 2) + 3 * (0 + 1));
    EXPECT_EQ(outcome["repeated"], 3 + 3);
    EXPECT_EQ(turns.Run(layout)["weighted_ids"], 0 * 2 + 1 * 3 + 2 * 6);
  }
}

}  // namespace
}  // namespace keel
