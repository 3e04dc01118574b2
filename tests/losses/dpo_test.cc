#include "framework/training/objective/metric_accumulator.h"
#include "framework/training/objective/objective.h"
#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

// The chosen response gains 2 on one token and 4 on the other, so the margin is 0.1 x 6. The loss
// is log(1 + exp(-0.6)), and its slope in each chosen token's log-probability is -0.1 / (1 +
// exp(0.6)).
TEST(DpoTest, AMarginThatRanksShareHasOneLossAndItsWholeSlope) {
  Config defaults;
  const LossSum dpo({{"dpo", Must(Registry<Loss>::Make("dpo", defaults.Section("")))}});
  const std::vector<TokenId> two = {1, 2};
  const Dataset rows = DatasetOf({{two, {two, two}}});
  const Batch batch(rows, {0});
  const ScoredTokens all = ScoredTokens::Of(batch, WholeExamples(batch));
  const Scores scores = {{Score::kLogProb, at::tensor({-3.0, -1.0, -5.0, -5.0})},
                         {Score::kReferenceLogProb, at::tensor({-5.0, -5.0, -5.0, -5.0})}};
  const at::Tensor grads = at::tensor({-0.035434, -0.035434, 0.035434, 0.035434});
  const Objective objective = Objective::Of(dpo, batch);

  for (const int ranks : {1, 2, 5}) {
    OnRanks(Along(&Axes::sp, ranks), [&](const ParallelState& state) {
      const at::Tensor mine = at::arange(4, at::kLong).slice(0, state.place.sp, 4, ranks);
      const ScoredTokens tokens = all.Select(mine);
      LossPass pass(dpo, tokens, Select(scores, mine), objective.record,
                    [&](const at::Tensor& x) { state.sequence.AllReduce(x).Wait(); });
      const bool first = state.place.sp == 0;
      const at::Tensor gradient = pass.Backward(objective.Share(pass, first)).at(Score::kLogProb);
      EXPECT_TRUE(at::allclose(gradient, grads.index_select(0, mine), 0, 5e-7)) << gradient;

      MetricAccumulator accumulator(objective.record.terms, batch);
      accumulator.Add(pass, first);
      const Metrics metrics = accumulator.Reduce(state.world).Report();
      EXPECT_NEAR(metrics.At("loss"), 0.437488, 5e-7);
      EXPECT_NEAR(metrics.At("margin"), 0.6, 1e-12);
      EXPECT_NEAR(metrics.At("chosen_reward"), 0.6, 1e-12);
      EXPECT_EQ(metrics.At("rejected_reward"), 0);
      EXPECT_EQ(metrics.At("accuracy"), 1);
    });
  }
}

TEST(DpoTest, TheReferenceStaysWhereTheModelStarted) {
  const Outcome run = TinyJob(RaggedRows(4, 1)).Run("loss.name=dpo trainer.steps=6 sp=2");
  for (size_t i = 1; i < run.steps.size(); ++i) {
    EXPECT_GT(run.steps[i].At("margin"), run.steps[i - 1].At("margin"));
  }
  EXPECT_EQ(run.steps.back().At("accuracy"), 1);
}

}  // namespace
}  // namespace keel
