// Mixtures of experts: expert parallelism, and the balance loss.

#include "tests/support/families.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

constexpr const char* kMixture =
    "model.name=qwen3_moe model.num_experts=5 model.num_experts_per_tok=2 "
    "model.moe_intermediate_size=3 "
    "model.router_aux_loss_coef=0.3 trainer.global_batch=5 ";

class ExpertLayoutTest : public testing::TestWithParam<std::string> {};

TEST_P(ExpertLayoutTest, ChangesNoNumber) {
  TinyJob job(RaggedRows(7, 1),
              absl::StrCat(kMixture, "loss.name=dpo trainer.steps=2 model.num_hidden_layers=4"));
  EXPECT_EQ(job.WithEvaluation().Verify({GetParam()}), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(
    Kinds, ExpertLayoutTest,
    testing::Values("dp=2,ep=2", "dp=4,ep=2,zero=1,micro_batch_tokens=1", "sp=2,cp=2,ep=4,zero=2",
                    "dp=2,tp=4,ep=2,recompute=selective", "dp=2,sp=2,ep=2,zero=3,recompute=full",
                    "cp=2,pp=2,ep=2,schedule=interleaved,recompute=full,micro_batch_tokens=9",
                    "dp=4,ep=2,zero=3,run.device=test_mirror",
                    "dp=2,pp=2,ep=2,run.device=test_mirror", "dp=2,ep=2,backend=gloo"));

class ExpertJobTest : public testing::TestWithParam<std::string> {};

TEST_P(ExpertJobTest, ChangesNoNumberUnderEp) {
  const TinyJob job(RaggedRows(7, 1), absl::StrCat(kMixture, "trainer.steps=2 ", GetParam()));
  EXPECT_EQ(job.Verify({"dp=4,ep=2,zero=3,micro_batch_tokens=9", "dp=2,tp=2,ep=2"}),
            absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(Kinds, ExpertJobTest,
                         testing::Values("lora.rank=2 loss.name=dpo", "optimizer.name=muon",
                                         "loss.name=aot", R"(trainer.freeze=["*.experts.[01].*"])",
                                         "balance.counts=previous balance.form=per_layer",
                                         "trainer.name=online loss.name=grpo reward.name=random "
                                         "sample.responses=2 sample.max_tokens=4"));

// One row of three tokens leaves three ranks without a token, and most experts without any.
TEST(ExpertsTest, RanksAndExpertsWithoutTokensTakePart) {
  const TinyJob job(IdsRow({1}, {2, 3}),
                    absl::StrCat(kMixture, "model.num_experts=8 model.num_experts_per_tok=1"));
  EXPECT_GE(job.Run()["idle_experts"], 2 * 5);
  ExpectAsOnOneRank(job, {"dp=4 ep=4", "dp=2 sp=2 ep=2 zero=3 recompute=full"});
}

TEST(ExpertsTest, ARankHoldsOnlyItsOwnExperts) {
  TinyJob(RaggedRows(2, 1), kMixture).OnEngines("dp=2 ep=2", [](Engine& engine, const Batch&) {
    std::set<int64_t> held;
    for (const OwnedSlice& slice : engine.model().store().slices()) {
      if (slice.parameter->expert) held.insert(slice.parameter->expert->index);
    }
    EXPECT_EQ(held, engine.state().world.rank() == 0 ? std::set<int64_t>({0, 1})
                                                     : std::set<int64_t>({2, 3, 4}));
  });
}

TEST(ExpertsTest, SamplesAreThoseOfOneRankWhenReplicasFinishAtOtherTimes) {
  const ModelWithEndTokens model(FamilyFixture("mixtral"));
  TinyJob job(RaggedPrompts(3),
              "trainer.name=online sample.max_tokens=7 sample.max_sequences=2 budget=5");
  const Sampled expected = SampleWith(job.WithModel(model.path()).config("sample.responses=1"));
  EXPECT_TRUE(Close(expected.log_probs, expected.training_log_probs));
  for (const char* layout : {"dp=4 ep=4", "dp=2 ep=2 pp=2 tp=2 zero=3"})
    EXPECT_EQ(SampleWith(job.config(absl::StrCat("sample.responses=1 ", layout))).ids, expected.ids)
        << layout;
}

// The previous step's counts are in the checkpoint too.
TEST(ExpertsTest, ACheckpointMovesBetweenEpSizes) {
  const TinyJob job(
      RaggedRows(9, 1),
      absl::StrCat(kMixture, "trainer.steps=4 optimizer.eps=1e-4 balance.counts=previous"));
  const TinyRun unbroken(job);
  const TinyRun moved(job);
  Must(unbroken.Train());
  moved.TrainThrough(1, "dp=4 ep=2");
  moved.TrainThrough(2, "dp=3 ep=3 tp=2 zero=1");
  moved.TrainThrough(3);
  Must(moved.Train("dp=2 sp=2 ep=2 zero=3"));
  EXPECT_TRUE(WithinTheBound(moved.log(), unbroken.log()));
  EXPECT_TRUE(Close(moved.weights(), unbroken.weights()));
}

TEST(ExpertsTest, ImpossibleSettingsAreRefused) {
  const TinyJob job(RaggedRows(2, 1), kMixture);
  const TinyJob dense(RaggedRows(2, 1));
  EXPECT_THAT(job.TryRun("ep=2"), IsRefused("parallel.ep = 2 must divide dp x sp x cp"));
  EXPECT_THAT(job.TryRun("dp=6 ep=6"), IsRefused("more than the model's 5 experts"));
  EXPECT_THAT(dense.TryRun("dp=2 ep=2"), IsRefused("parallel.ep", "has none"));
  EXPECT_THAT(dense.TryRun("balance.coefficient=0.1"),
              IsRefused("balance.coefficient", "has none"));
}

class BalanceTest : public testing::TestWithParam<std::string> {};

TEST_P(BalanceTest, IsThatOfTransformersOverTheWholeBatchHoweverItIsSplit) {
  const fs::path model = FamilyFixture(GetParam());
  const std::vector<Metrics> expected = Must(ReadMetrics(model / "expected.jsonl"));
  for (const std::string layout :
       {"", "budget=1 recompute=full", "dp=2 sp=2 ep=2", "tp=2 pp=2 budget=12"}) {
    for (const int line : {0, 1}) {
      const Outcome run = Must(TryRun(JobOnModel(model, layout + (line == 0 ? "" : kDpoOnPairs))));
      for (const auto& [key, value] : expected[line].entries()) {
        if (key == "per_layer_balance" || key == "bfloat16_grad_norm") continue;
        EXPECT_NEAR(run[key], value, 1e-5) << layout << ": " << key;
      }
    }
  }
  EXPECT_NEAR(Must(TryRun(JobOnModel(model, "balance.form=per_layer dp=2")))["balance"],
              expected[0].At("per_layer_balance"), 1e-5);
}
INSTANTIATE_TEST_SUITE_P(Kinds, BalanceTest, testing::Values("qwen3_moe", "olmoe"));

// With SGD, the change in the loss over a small step is the rate times the gradient's squared norm.
TEST(BalanceFormTest, ThePerLayerGradientIsThatOfItsLoggedValue) {
  const Outcome run =
      TinyJob(RaggedRows(5, 1), kMixture)
          .Run(
              "balance.form=per_layer balance.coefficient=50 budget=9 trainer.steps=2 "
              "optimizer.name=sgd "
              "optimizer.lr=1e-9 optimizer.schedule=constant optimizer.clip_norm=0");
  const double predicted = 1e-9 * std::pow(run["grad_norm"], 2);
  EXPECT_NEAR(run["loss"] - run.steps[1].At("loss"), predicted, 1e-4 * predicted);
}

TEST(BalanceFormTest, PreviousCountsDifferOnlyFromTheSecondStepOn) {
  const TinyJob job(RaggedRows(10, 1), absl::StrCat(kMixture, "trainer.steps=2 budget=9"));
  const Outcome current = job.Run();
  const Outcome previous = job.Run("balance.counts=previous");
  EXPECT_TRUE(Close(previous.gradients, current.gradients));
  EXPECT_NEAR(previous.steps[1].At("balance"), current.steps[1].At("balance"), 1e-10);
  EXPECT_GT(std::abs(previous.steps[1].At("grad_norm") - current.steps[1].At("grad_norm")), 1e-5);
  const Outcome without = job.Run("balance.coefficient=0");
  EXPECT_NEAR(without["loss"], current["loss"] - 0.3 * current["balance"], 1e-10);
}

}  // namespace
}  // namespace keel
