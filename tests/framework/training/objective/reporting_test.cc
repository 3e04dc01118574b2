// The reporting path, evaluation, and what each step communicates.

#include "tests/support/jobs.h"
#include "tests/support/traffic.h"

namespace keel {
namespace {

TEST(ReportingTest, AStepIsLoggedAloneAndOtherStepsCostNoCollective) {
  const TinyJob job(RaggedRows(20, 1),
                    "trainer.steps=5 trainer.global_batch=4 backend=test_counting");
  for (const char* layout : {" dp=2 sp=2", " tp=2 cp=2", " pp=2 dp=2 zero=3"}) {
    constexpr int kRanks = 4;
    TakeTraffic();
    const Outcome each = job.Run(absl::StrCat("log.every=1", layout));
    const int64_t calls_of_five_reports = TakeTraffic().calls;
    const Outcome fifth = job.Run(absl::StrCat("log.every=5", layout));
    EXPECT_EQ(calls_of_five_reports - TakeTraffic().calls, (5 - 1) * kRanks);

    ASSERT_EQ(fifth.steps.size(), 1);
    for (const auto& [key, value] : each.steps[4].entries()) {
      if (IsPerformanceKey(key)) continue;
      EXPECT_EQ(fifth[key], value) << key << layout;
    }
    EXPECT_TRUE(Identical(fifth.weights, each.weights));
  }
}

TEST(ReportingTest, ExtremesAndSumsIgnoreAnEmptyRank) {
  const TinyJob job(IdsRow({5}, {1, 9}) + IdsRow({5}, {2, 3}), "loss.name=test_given dp=3");
  const Outcome positive = job.Run();
  EXPECT_EQ(positive["most"], 9);
  EXPECT_EQ(positive["least"], 1);
  EXPECT_EQ(positive["total"], 15);
  const Outcome negative = job.Run("loss.negated=true");
  EXPECT_EQ(negative["most"], -1);
  EXPECT_EQ(negative["least"], -9);
  EXPECT_EQ(negative["total"], -15);
  EXPECT_EQ(negative["loss_max"], -2.5);
  EXPECT_EQ(negative["perf/rank_loss_max"], -2.5);
}

TEST(ReportingTest, ANameMeansNothingAndAnEmptyMetricIsLeftOut) {
  const Outcome run =
      TinyJob(IdsRow({5}, {1, 9}) + IdsRow({5}, {2, 3})).Run("loss.name=test_given dp=2");
  EXPECT_EQ(run["min_or_max"], 3.75);
  EXPECT_EQ(run.steps[0].Find("never"), std::nullopt);
  EXPECT_EQ(run.steps[0].Find("most_of_none"), std::nullopt);
}

TEST(ReportingTest, CountersCountOnce) {
  const TinyJob job(IdsRow({1, 2}, {3, 4, 5}) + IdsRow({6}, {7, 8}));
  for (const std::string layout :
       {" dp=2 sp=3", " cp=2 tp=2", " pp=2 recompute=full", " recompute=selective"}) {
    const Outcome run = job.Run("loss.name=test_pooled" + layout);
    EXPECT_EQ(run["examples"], 2) << layout;
    EXPECT_EQ(run["sequences"], 2) << layout;
    EXPECT_EQ(run["tokens"], 5) << layout;
    EXPECT_EQ(job.Run("loss.name=test_given" + layout)["count"], 5) << layout;
  }
}

TEST(ReportingTest, EvaluationSumsSpanTheWholeDataSet) {
  TinyJob job(
      IdsRow({9}, {1}) + IdsRow({9}, {2}) + IdsRow({9}, {3}) + IdsRow({9}, {4}) + IdsRow({9}, {5}),
      "loss.name=test_given trainer.global_batch=4");
  const Outcome run = job.WithEvaluation().Run("dp=4");
  EXPECT_EQ(run["eval/loss"], 3);
  EXPECT_EQ(run["eval/examples"], 5);
}

TEST(ReportingTest, EvaluatingTheTrainingRowsGivesTheTrainingLoss) {
  TinyJob job(RaggedRows(6, 2), "optimizer.lr=0 sp=2");
  job.WithEvaluation();
  for (const char* loss : {"loss.name=cross_entropy", "loss.name=test_pooled"}) {
    const Outcome run = job.Run(loss);
    EXPECT_NEAR(run["eval/loss"], run["loss"], 1e-12) << loss;
    EXPECT_NEAR(run["eval/loss_max"], run["loss_max"], 1e-12) << loss;
  }
}

TEST(ReportingTest, EvaluationIsOnTheLineOfItsStepAndChangesNoWeight) {
  TinyJob job(RaggedRows(6, 2), "trainer.steps=5 trainer.global_batch=1 log.every=4");
  const Outcome plain = job.Run();
  const Outcome run = job.WithEvaluation().Run("trainer.eval_every=3");
  std::vector<std::pair<double, bool>> lines;
  lines.reserve(run.steps.size());
  for (const Metrics& step : run.steps) {
    lines.emplace_back(step.At("step"), step.Find("eval/loss").has_value());
  }
  EXPECT_EQ(lines, (std::vector<std::pair<double, bool>>{{3, true}, {4, false}, {5, true}}));
  EXPECT_TRUE(Identical(run.weights, plain.weights));
}

TEST(ReportingTest, TheLossExchangesAFewNumbersForEachSequenceOrNone) {
  const auto exchanged = [](int length, std::string_view settings) {
    const std::string pair = IdsPair({1, 2}, RandomIds(length, 1), RandomIds(length, 2));
    const std::string row = IdsRow({1, 2}, RandomIds(length, 1));
    const bool pairs = settings.starts_with("loss.name=dpo");
    return TinyJob(Repeated(pairs ? pair : row, 3), "sp=2")
        .Run(settings)["perf/loss_exchange_bytes"];
  };
  EXPECT_EQ(exchanged(50, "loss.name=cross_entropy"), 0);
  constexpr double kBytes = 6 * 8 * 2;  // A float64 for each sequence, forward and backward.
  EXPECT_EQ(exchanged(2, "loss.name=dpo"), kBytes);
  EXPECT_EQ(exchanged(300, "loss.name=dpo"), kBytes);
  EXPECT_EQ(exchanged(2, "loss.name=dpo model.vocab_size=5000"), kBytes);
}

}  // namespace
}  // namespace keel
