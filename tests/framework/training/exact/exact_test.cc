// Exact mode on each kind of model and job, and its accuracy, limits and refusals.

#include <absl/strings/str_join.h>

#include "framework/training/exact/weights_digest.h"
#include "tests/support/families.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

const std::string full_mode = "run.exact=full run.dtype=float32 ";
const std::string basic_mode = "run.exact=basic run.dtype=float32 ";

class ExactFamilyTest : public testing::TestWithParam<std::string> {};

TEST_P(ExactFamilyTest, HasTransformersLossAndTheSameBitsOnEveryAxis) {
  const fs::path model = FamilyFixture(GetParam());
  const Outcome alone = Must(TryRun(JobOnModel(model, full_mode)));
  const Metrics expected = Must(ReadMetrics(model / "expected.jsonl"))[0];
  for (const char* key : {"loss", "grad_norm"})
    EXPECT_NEAR(alone[key], expected.At(key), 1e-5 * expected.At(key));

  const std::string ep = alone.steps[0].Find("balance") ? " ep=2" : "";
  for (const char* job : {"optimizer.name=muon", "lora.rank=2 optimizer.name=sgd"}) {
    const std::string settings = absl::StrCat(full_mode, kDpoOnPairs, "trainer.steps=2 ", job);
    const Outcome one = Must(TryRun(JobOnModel(model, settings)));
    const Outcome split = Must(TryRun(JobOnModel(
        model, absl::StrCat(settings, " tp=2 sp=2 zero=3 budget=9 recompute=selective", ep))));
    EXPECT_TRUE(Identical(split.weights, one.weights)) << job;
    for (const auto& [key, value] : one.steps[1].entries()) {
      if (IsPerformanceKey(key)) continue;
      EXPECT_EQ(split.steps[1].At(key), value) << job << ": " << key;
    }
  }
}
INSTANTIATE_TEST_SUITE_P(Kinds, ExactFamilyTest,
                         testing::Values("gpt2", "qwen2_window", "smollm3", "granite", "olmo3",
                                         "phi3", "phi4_mini", "gemma2", "gemma3_text", "qwen3_moe",
                                         "mixtral", "olmoe"));

// These rows span several tiles of keys, and their tensors are large enough to be split over
// threads.
std::string LongPairs() {
  std::string rows;
  for (int i = 0; i < 3; ++i)
    rows +=
        IdsPair(RandomIds(30 + 60 * i, i), RandomIds(170 - 50 * i, 10 + i), RandomIds(99, 20 + i));
  return rows;
}
const std::string wide_model =
    "model.name=gemma2 model.sliding_window=70 model.hidden_size=144 model.intermediate_size=300 "
    "model.initializer_range=0.05 loss.name=[dpo,cross_entropy] trainer.global_batch=3 ";

TEST(ExactTest, LongRowsHaveTheSameBitsOnAnyThreadsAndLayout) {
  TinyJob job(LongPairs(), full_mode + wide_model + "trainer.steps=2 optimizer.name=muon");
  EXPECT_EQ(job.WithEvaluation().Verify(
                {"run.threads=3", "sp=3,cp=2,micro_batch_tokens=1", "dp=2,tp=2,run.threads=2"}),
            absl::OkStatus());
}

// Some tp ranks start in the middle of a span of the matmul's sum, and some at its start.
TEST(ExactTest, LongSumsHaveTheSameBitsAtAnyTp) {
  const TinyJob job(RaggedRows(5, 1),
                    full_mode +
                        "model.name=phi3 model.pad_token_id=1 model.vocab_size=6144 "
                        "model.intermediate_size=2500 model.num_attention_heads=6 "
                        "model.num_key_value_heads=6 model.hidden_size=24 trainer.steps=1");
  EXPECT_EQ(job.Verify({"tp=2", "tp=3"}), absl::OkStatus());
}

double ErrorOfGradients(const Outcome& run, const Outcome& truth) {
  double error = 0;
  for (const auto& [name, gradient] : truth.gradients)
    error = std::hypot(error, (run.gradients.at(name) - gradient).norm().item<double>());
  return error / truth["grad_norm"];
}

// Each error is a sum of random roundings, so the two are equal only to within some percent.
TEST(ExactTest, GradientsAreAsCloseToFloat64AsOrdinaryOnes) {
  const TinyJob job(LongPairs(), wide_model + "budget=300");
  const Outcome truth = job.Run();
  const double ordinary = ErrorOfGradients(job.Run("run.dtype=float32"), truth);
  for (const std::string& mode : {basic_mode, full_mode}) {
    const Outcome run = job.Run(mode);
    EXPECT_LT(ErrorOfGradients(run, truth), 1.1 * ordinary) << mode;
    EXPECT_NEAR(run["grad_norm"], truth["grad_norm"], 1e-6 * truth["grad_norm"]) << mode;
  }
}

TEST(ExactTest, TheSamplersLogProbabilitiesAreTheTrainers) {
  const std::string prompts = absl::StrCat(
      R"({"prompt_ids": [)", absl::StrJoin(RandomIds(150, 1), ","), "]}\n", RaggedPrompts(2));
  const TinyJob job(
      prompts,
      full_mode + wide_model +
          "model.hidden_size=16 loss.name=grpo trainer.name=online reward.name=random "
          "sample.responses=2 sample.max_tokens=50 sample.temperature=0.7 sample.top_p=0.95");
  const Sampled alone = SampleWith(job.config());
  EXPECT_TRUE(alone.log_probs.equal(alone.training_log_probs));
  EXPECT_TRUE(
      SampleWith(job.config("dp=2 tp=2 sample.max_sequences=2")).log_probs.equal(alone.log_probs));
}

TEST(ExactTest, AnOnlineRunRepeatsOnAnyLayout) {
  const TinyJob job(RaggedPrompts(5),
                    "trainer.name=online loss.name=grpo loss.kl_coefficient=0.1 reward.name=random "
                    "sample.responses=3 sample.max_tokens=6 sample.max_sequences=4 "
                    "trainer.global_batch=4 trainer.steps=2 budget=16");
  EXPECT_EQ(job.Verify({"sp=2,tp=2,zero=2", "dp=3,pp=2"}, full_mode), absl::OkStatus());
  EXPECT_EQ(job.Verify({"dp=2,zero=3", "dp=4,pp=2"}, basic_mode), absl::OkStatus());
}

TEST(ExactTest, BasicModeHoldsOnADeviceAndOverEveryBackEnd) {
  const TinyJob job(RaggedRows(9, 1),
                    basic_mode + "loss.name=dpo trainer.steps=2 trainer.global_batch=7 budget=20");
  EXPECT_EQ(job.Verify({"dp=3,zero=2", "dp=2,pp=2"}, "run.device=test_mirror run.dtype=bfloat16"),
            absl::OkStatus());
  for (const char* kept :
       {"tp=4", "sp=2 cp=2 budget=5", "model.name=mixtral model.num_local_experts=3"})
    EXPECT_EQ(job.Verify({"dp=2,zero=1,backend=gloo"}, kept), absl::OkStatus()) << kept;
}

TEST(ExactTest, VerifyFailsAtTheLastBit) {
  const TinyJob job(RaggedRows(9, 1), basic_mode);
  EXPECT_THAT(job.Verify({"micro_batch_tokens=9"}).message(),
              testing::HasSubstr("changes the numbers"));
  EXPECT_EQ(job.Verify({"micro_batch_tokens=9"}, "run.exact=off"), absl::OkStatus());
}

TEST(ExactTest, ARunThatLosesRanksEndsWithTheSameWeights) {
  for (const auto& [mode, first] :
       {std::pair{basic_mode, "dp=4 zero=3"}, {full_mode, "dp=2 tp=2 cp=2 zero=1"}}) {
    const TinyJob job(RaggedRows(9, 1), mode + "trainer.steps=4 trainer.global_batch=6 budget=12");
    const TinyRun unbroken(job), moved(job);
    Must(unbroken.Train());
    moved.TrainThrough(2, first);
    Must(moved.Train("dp=3"));
    EXPECT_TRUE(Identical(moved.weights(), unbroken.weights())) << mode;
    for (int step = 0; step < 4; ++step)
      EXPECT_EQ(moved.log()[step].At("weights_digest"), unbroken.log()[step].At("weights_digest"));
  }
}

TEST(ExactTest, TheDigestChangesWithOneBitAndWithTheOrderOfWeights) {
  TinyJob(RaggedRows(2, 1), full_mode).OnEngines("", [](Engine& engine, const Batch& /*batch*/) {
    const at::Tensor weights = engine.model().store().slices().front().value.slice(0, 0, 2);
    std::set<int64_t> digests = {DigestOfWeights(engine.model())};
    weights.view(at::kInt)[0].bitwise_xor_(1);
    digests.insert(DigestOfWeights(engine.model()));
    weights.copy_(weights.flip(0));
    digests.insert(DigestOfWeights(engine.model()));
    EXPECT_EQ(digests.size(), 3);
  });
}

TEST(ExactTest, AGradientOutOfRangeSkipsTheStepOnAllRanks) {
  for (const std::string& mode : {basic_mode, full_mode}) {
    const TinyJob job(RaggedRows(4, 1), mode + "loss.name=[cross_entropy] budget=9");
    for (const char* layout : {"", "dp=2 pp=2 zero=2"}) {
      EXPECT_GT(job.Run(absl::StrCat("loss.cross_entropy.coefficient=100 ", layout))["grad_norm"],
                100);
      EXPECT_THAT(job.TryRun(absl::StrCat("loss.cross_entropy.coefficient=1e6 ", layout))
                      .status()
                      .message(),
                  testing::HasSubstr("beyond exact mode's limit of 8192"));
    }
  }
}

TEST(ExactTest, WhatCannotBeExactIsRefusedByName) {
  const TinyJob job(RaggedRows(2, 1));
  EXPECT_THAT(job.TryRun("run.exact=full"), IsRefused("run.exact", "float32"));
  EXPECT_THAT(job.TryRun(full_mode + "run.device=test_mirror"), IsRefused("run.device"));
  EXPECT_THAT(job.TryRun(full_mode + "tp=4"), IsRefused("parallel.tp", "2 key/value heads"));
  EXPECT_THAT(job.TryRun(full_mode + "cp=2 cp_attention=ring"), IsRefused("parallel.cp_attention"));
  EXPECT_THAT(job.TryRun(full_mode + "overlap=on"), IsRefused("parallel.overlap"));
  EXPECT_THAT(job.TryRun(full_mode + "run.kernels.softmax=plain"),
              IsRefused("run.kernels.softmax"));
  EXPECT_THAT(job.TryRun(basic_mode + "run.deterministic=false"), IsRefused("run.deterministic"));
  EXPECT_THAT(job.TryRun(basic_mode + "model.name=mixtral dp=2 ep=2"), IsRefused("parallel.ep"));
}

}  // namespace
}  // namespace keel
