// Which tokens and which steps count: unscored turns of a conversation, and the ends of epochs.

#include "tests/support/jobs.h"

namespace keel {
namespace {

TEST(MasksTest, UnscoredTokensAreOnlyContextOnEveryLayout) {
  const std::vector<TokenId> prompt = {1, 2};
  const std::vector<TokenId> rest = {3, 4, 5, 6, 7, 8, 9};
  const std::vector<uint8_t> mask = {1, 1, 0, 0, 0, 1, 1};
  const Dataset conversation =
      DatasetOf({{.prompt = prompt, .responses = {rest}, .masks = {mask}}});
  const TinyJob turns(IdsRow({1, 2}, {3, 4}) + IdsRow({1, 2, 3, 4, 5, 6, 7}, {8, 9}));
  const Outcome expected = turns.Run();
  for (const char* layout : {"", "sp=4", "cp=2 tp=2", "pp=2 dp=2"}) {
    turns.OnEngines(layout, [&](Engine& engine, const Batch& /*turns*/) {
      const Batch batch(conversation, {0});
      const Metrics metrics = engine.Train(engine.Plan(batch), {.report = true});
      for (const char* key : {"loss", "grad_norm", "tokens"})
        EXPECT_NEAR(metrics.At(key), expected[key], 1e-12) << key << " " << layout;
    });
  }
}

TEST(EpochsTest, EvaluationFollowsEveryNStepsEachEpochAndTheLastStep) {
  const Outcome run =
      TinyJob(RaggedRows(5, 1), "trainer.global_batch=2 trainer.steps=8 trainer.eval_every=4")
          .WithEvaluation()
          .Run();
  std::vector<double> evaluated;
  for (const Metrics& step : run.steps) {
    if (step.Find("eval/loss")) evaluated.push_back(step.At("step"));
  }
  EXPECT_THAT(evaluated, testing::ElementsAre(3, 4, 6, 8));
}

}  // namespace
}  // namespace keel
