// LoRA and frozen weights in the engine. trl_test.cc compares them with TRL and PEFT.

#include "framework/training/adapters/lora.h"

#include <cmath>
#include <sstream>

#include "framework/compute/kernels/autograd.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/verify.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

using testing::Each;
using testing::Key;

// Together these have every kind of layout, the stand-in GPU, and a stage that is all frozen.
const std::vector<std::string>& EveryKindOfLayout() {
  static const std::vector<std::string> layouts = {
      "dp=2,zero=3,micro_batch_tokens=9,recompute=full", "tp=4,overlap=on,recompute=selective",
      "sp=2,tp=2,zero=1", "cp=2,pp=2,zero=2,micro_batch_tokens=9,run.device=test_mirror"};
  return layouts;
}

class PartlyTrainedTest : public testing::TestWithParam<std::string> {};

TEST_P(PartlyTrainedTest, IsTheSameOnEveryKindOfLayout) {
  TinyJob job(RaggedRows(6, 1), GetParam());
  EXPECT_EQ(job.WithEvaluation().Verify(EveryKindOfLayout()), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(
    Jobs, PartlyTrainedTest,
    testing::Values("lora.rank=3 loss.name=dpo lora.modules_to_save=[lm_head] "
                    "model.tie_word_embeddings=true",
                    "lora.rank=2 lora.targets=[layers.1.*] loss.name=reward optimizer.name=muon",
                    "trainer.freeze=[model.embed*,model.layers.0.*,*.q_proj.*] loss.name=distill "
                    "optimizer.groups.0.match=*.up_proj.* optimizer.groups.0.lr_scale=3",
                    "trainer.freeze=[model.layers.1.*,model.norm.*,lm_head.*] loss.name=dpo "
                    "trainer.cache_reference=true optimizer.name=muon"));

TEST(LoraTest, AnAdapterThatSamplesIsTheSameOnEveryLayout) {
  const ModelWithEndTokens model("tests/data/architectures/gpt2");
  TinyJob job(RaggedPrompts(4),
              "lora.rank=2 loss.name=grpo loss.kl_coefficient=0.1 reward.name=random "
              "sample.responses=3 sample.max_tokens=5");
  job.WithModel(model.path());
  EXPECT_EQ(job.Verify({"dp=2,zero=3", "tp=2,pp=2"}), absl::OkStatus());
  EXPECT_LT(job.Run("trainer.steps=3 optimizer.lr=0.1").steps.back().At("perf/sampler_gap"), 1e-10);
}

TEST(LoraTest, ANewAdapterStartsAsInPeftAndLeavesTheModelAsItIs) {
  const TinyJob job(RaggedRows(4, 1), "optimizer.lr=0");
  const Outcome adapted = job.Run("lora.rank=64 tp=2");
  EXPECT_NEAR(adapted["loss"], job.Run()["loss"], 1e-12);
  EXPECT_EQ(adapted.weights.size(), 2 * 2 * 7);
  EXPECT_THAT(adapted.weights, Each(Key(testing::HasSubstr(".lora_"))));
  // This layer has 24 inputs, of which each tp rank holds 12.
  const at::Tensor& a = adapted.weights.at("model.layers.0.mlp.down_proj.lora_A.weight");
  EXPECT_NEAR(a.abs().max().item<double>(), 1 / std::sqrt(24), 0.002);
  EXPECT_NEAR(a.std().item<double>(), 1 / std::sqrt(3 * 24), 0.005);
  EXPECT_FALSE(adapted.weights.at("model.layers.0.mlp.down_proj.lora_B.weight").any().item<bool>());
}

TEST(LoraTest, UseIncludesTheAdapterAndGivesItsFactorsGradients) {
  const auto parameter = [](const at::Tensor& value) {
    return Parameter{.value = value, .grad = at::zeros_like(value)};
  };
  Parameter a = parameter(at::tensor({1.0, 2.0}).view({1, 2}));
  Parameter b = parameter(at::tensor({3.0}).view({1, 1}));
  Parameter weight = {.value = at::ones({2, 1}, at::kDouble),
                      .is_transposed = true,
                      .frozen = true,
                      .lora = LoraFactors{&a, &b, 0.5}};
  const at::Tensor used = Use(weight);
  EXPECT_TRUE(used.flatten().equal(at::tensor({2.5, 4.0})));
  used.sum().backward();
  EXPECT_TRUE(a.grad.flatten().equal(at::tensor({1.5, 1.5})));
  EXPECT_EQ(b.grad.item<double>(), 1.5);
}

// A reference that had its own copy would not follow a change to the model's frozen weights.
TEST(LoraTest, TheReferenceReadsTheModelsOwnFrozenWeights) {
  const TinyJob job(RaggedRows(4, 1), "lora.rank=2 loss.name=dpo");
  job.OnEngines("", [](Engine& engine, const Batch& batch) {
    const at::Tensor before = engine.LogProbs(batch);
    for (const Parameter& parameter : engine.model().model().parameters()) {
      if (parameter.frozen) parameter.value.mul_(1.5);
      EXPECT_EQ(parameter.grad.defined(), !parameter.frozen || parameter.shape.size() == 1);
    }
    EXPECT_GT((engine.LogProbs(batch) - before).abs().max().item<double>(), 0.1);
    EXPECT_NEAR(engine.Evaluate(batch).At("loss"), std::log(2), 1e-12);
  });
}

TEST(FreezeTest, TheOtherGradientsAreThoseOfFullTraining) {
  const TinyJob job(RaggedRows(5, 1), "model.attention_bias=true");
  NamedTensors expected = job.Run().gradients;
  std::erase_if(expected, [](const auto& entry) {
    return !entry.first.starts_with("model.layers.1.") ||
           entry.first.find("k_proj") != std::string::npos;
  });
  EXPECT_TRUE(Close(
      job.Run("trainer.freeze=[model.embed*,model.layers.0.*,*k_proj*,model.norm.*,lm_head.*]")
          .gradients,
      expected));
}

// A frozen norm's scratch gradient shows whether its backward pass has run.
TEST(FreezeTest, NoBackwardPassRunsBelowTheLowestTrainedLayer) {
  const TinyJob job(RaggedRows(3, 1), "trainer.freeze=[model.embed*,model.layers.0.*,*norm*]");
  job.OnEngines("", [](Engine& engine, const Batch& batch) {
    engine.Train(engine.Plan(batch), {});
    for (const Parameter& each : engine.model().model().parameters()) {
      if (each.shape.size() > 1) continue;
      EXPECT_EQ(each.grad.any().item<bool>(), !each.name.starts_with("model.layers.0."))
          << each.name;
    }
  });
}

TEST(FreezeTest, APatternOrATargetThatMatchesNothingIsRefused) {
  const TinyJob job(RaggedRows(2, 1));
  EXPECT_THAT(job.TryRun("trainer.freeze=model.layers.7.*"), IsRefused("matches no parameter"));
  EXPECT_THAT(job.TryRun("trainer.freeze=mlp"), IsRefused(R"(did you mean "*.mlp.*")"));
  EXPECT_THAT(job.TryRun("trainer.freeze=lm_head.* model.tie_word_embeddings=true"),
              IsRefused("tied to model.embed_tokens.weight"));
  EXPECT_THAT(job.TryRun("trainer.freeze=*"), IsRefused("nothing to train"));
  EXPECT_THAT(job.TryRun("lora.rank=2 optimizer.groups.0.match=lm_head.*"),
              IsRefused("optimizer.groups.0.match", "are frozen"));
  EXPECT_THAT(job.TryRun("lora.rank=2 lora.targets=[q_proj,proj]"),
              IsRefused(R"(has "proj")", "q_proj, k_proj, v_proj"));
  EXPECT_THAT(job.TryRun("lora.rank=2 lora.modules_to_save=head"), IsRefused("names no module"));
  EXPECT_THAT(job.TryRun("lora.alpha=2"), IsRefused("lora.rank is missing"));
  EXPECT_THAT(job.TryRun("lora.rank=2 trainer.freeze=lm_head.*"), IsRefused("with an adapter"));
}

TEST(ShrinkTest, KeepsAnAdapterFrozenWeightsAndGroups) {
  for (const char* settings :
       {"lora.rank=8 lora.targets=[layers.7.*] optimizer.groups.0.match=*.7.* "
        "optimizer.groups.1.match=*lora_B*",
        "trainer.freeze=model.layers.[0-6].*"}) {
    const TinyJob job(RaggedRows(4, 1), absl::StrCat("model.num_hidden_layers=8 ", settings));
    std::ostringstream table;
    EXPECT_EQ(Verify(job.config(), {.layouts = {"pp=2"}, .shrink = true}, LaunchThreads, table),
              absl::OkStatus());
  }
}

}  // namespace
}  // namespace keel
