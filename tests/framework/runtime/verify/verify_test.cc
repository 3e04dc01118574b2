// The comparison passes on every layout, and fails for modules with the usual faults.

#include <cmath>

#include <ATen/ATen.h>

#include "framework/runtime/job/engine_training.h"
#include "framework/runtime/verify/trace.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class SweepTest : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(SweepTest, GivesTheNumbersOfOneRank) {
  const auto& [loss, dp] = GetParam();
  std::vector<std::string> layouts;
  for (int sp = 1; sp <= 4; ++sp) {
    for (const int budget : {1, 13, 2048}) {
      layouts.push_back(absl::StrCat("dp=", dp, ",sp=", sp, ",micro_batch_tokens=", budget));
    }
  }
  // Batches of 7, 4 and 7, with buckets and chunks small enough that there are several.
  TinyJob job(
      RaggedRows(11, dp),
      "trainer.global_batch=7 data.shuffle=true bucket_mib=0.01 trainer.head_chunk_tokens=9 "
      "optimizer.weight_decay=0.1 model.num_attention_heads=6");
  const std::string tied = dp == 2 ? " model.tie_word_embeddings=true" : "";
  EXPECT_EQ(job.WithEvaluation().Verify(layouts, "loss.name=" + loss + tied), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(Layouts, SweepTest,
                         testing::Combine(testing::Values("cross_entropy", "dpo", "test_pooled"),
                                          testing::Values(1, 2, 3)),
                         [](const auto& info) {
                           return absl::StrCat(std::get<0>(info.param), "_dp",
                                               std::get<1>(info.param));
                         });

class Faulty : public Trainer {
 public:
  explicit Faulty(Options& options)
      : fault_(options.Choice("fault", {"average_over_sp", "mean_of_means", "scaled_loss"}, "")),
        pairs_(options.Bool("pairs", false, "")) {}

  Responses responses() const override { return pairs_ ? Responses::kPair : Responses::kOne; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    auto& inside = dynamic_cast<EngineTraining&>(training);
    Engine& engine = inside.engine();
    const Batch batch = training.DataBatch(step);
    const StepPlan plan = engine.Plan(batch);
    const auto micro_batches = static_cast<double>(plan.micro_batches.size());
    if (fault_ == "average_over_sp") plan.objective.factors.div_(engine.state().sp.size());
    if (fault_ == "mean_of_means") {
      for (const Pieces& pieces : plan.micro_batches) {
        const ScoredTokens tokens = ScoredTokens::Of(batch, pieces);
        plan.objective.factors.index_fill_(1, tokens.batch_sequence,
                                           1 / micro_batches / static_cast<double>(tokens.size()));
      }
    }
    Metrics metrics = engine.Train(plan, inside.TakeRequest());
    if (fault_ == "scaled_loss") metrics.Set("loss", metrics.At("loss") / micro_batches);
    return metrics;
  }

 private:
  std::string fault_;
  bool pairs_;
};
KEEL_REGISTER(Trainer, "test_faulty", Faulty, "");

// The faulty module passes on a layout that does not touch its fault, and fails on one that does.
void ExpectCaught(const std::string& settings, const std::string& harmless,
                  const std::string& harmful, const std::string& difference) {
  const TinyJob job(RaggedRows(8, 1), "trainer.name=test_faulty " + settings);
  EXPECT_EQ(job.Verify({harmless}), absl::OkStatus());
  const absl::Status status = job.Verify({harmless, harmful});
  EXPECT_FALSE(IsInputError(status));
  EXPECT_THAT(status.message(), AllOf(HasSubstr("DIFFERS"),
                                      HasSubstr(harmful + " changes the numbers: " + difference)));
}

TEST(VerifyTest, CatchesAGradientAveragedOverSp) {
  ExpectCaught("trainer.fault=average_over_sp trainer.pairs=true loss.name=dpo", "dp=2", "sp=2",
               "at step 1, the gradient of ");
}

TEST(VerifyTest, CatchesAMeanOfMeans) {
  ExpectCaught("trainer.fault=mean_of_means", "sp=2", "micro_batch_tokens=40",
               "at step 1, the gradient of ");
}

TEST(VerifyTest, CatchesAScaledLoss) {
  ExpectCaught("trainer.fault=scaled_loss", "sp=2", "micro_batch_tokens=40", "at step 1, loss is ");
}

// The responses are equal and their advantages sum to 0, so only rounding is left of the gradient.
TEST(VerifyTest, AGradientWhoseTrueValueIsZeroPasses) {
  const Ids response = RandomIds(7, 1);
  const TinyJob job(IdsGroup({1, 2, 3}, {response, response, response}, "\"rewards\": [0, 1, 3]"),
                    "loss.name=grpo trainer.steps=1");
  EXPECT_LT(job.Run()["grad_norm"], 1e-12);
  EXPECT_EQ(job.Verify({"sp=2", "tp=2,micro_batch_tokens=1"}), absl::OkStatus());
}

TEST(VerifyTest, CatchesADifferenceInTheWeightsAlone) {
  const TinyJob job(RaggedRows(4, 1), "trainer.steps=1");
  EXPECT_THAT(job.Verify({"optimizer.weight_decay=1e-5"}).message(), HasSubstr("the update of "));
}

// At this rate a step moves a weight by some tens of units in its last place.
TEST(VerifyTest, AtATinyRateInFloat32AWrongUpdateFailsAndRoundingPasses) {
  const TinyJob job(RaggedRows(8, 1),
                    "run.dtype=float32 optimizer.lr=5e-7 optimizer.weight_decay=0.1");
  EXPECT_EQ(job.Verify({"dp=2,zero=3", "tp=2"}), absl::OkStatus());
  for (const char* wrong : {"optimizer.lr=0", "optimizer.lr=4e-7"}) {
    EXPECT_THAT(job.Verify({wrong}, "trainer.steps=1").message(), HasSubstr("the update of "))
        << wrong;
  }
}

// Adam's first step is -lr * g / (|g| + eps). One weight's gradient is 1, and the other's is 0 but
// for rounding, which Adam turns into a twentieth of a full step.
TEST(VerifyTest, AdamMayMagnifyRoundingOnlyWhereTheGradientIsNearZero) {
  constexpr double kRate = 1e-3;
  constexpr double kEps = 1e-4;
  const TestFolder folder;
  const auto trace = [&](const std::string& name, double rounding, double first_rate) {
    folder.Write(fs::path(name) / kMetricsFile, R"({"step": 1, "lr": 1e-3})");
    const auto write = [&](const char* file, double first, double second) {
      const at::Tensor values = at::tensor(std::vector<double>{first, second}, at::kDouble);
      Must(WriteSafetensors(folder / name / file, {{"w", values}}, at::kDouble));
    };
    write("initial.safetensors", 1, 1);
    write("gradients-1.safetensors", 1, rounding);
    write("weights.safetensors", 1 - first_rate / (1 + kEps),
          1 - kRate * rounding / (rounding + kEps));
    return folder / name;
  };
  const fs::path exact = trace("exact", 0, kRate);
  const TraceRules rules = {.tolerance = 1e-3, .optimizer_eps = kEps};
  EXPECT_EQ(Must(CompareTraces(exact, trace("rounded", 5e-6, kRate), rules)).first, std::nullopt);
  EXPECT_THAT(Must(CompareTraces(exact, trace("wrong", 5e-6, 1.01 * kRate), rules)).first,
              testing::Optional(HasSubstr("the update of w ")));
}

TEST(VerifyTest, Float32PassesOnlyItsOwnTolerance) {
  const TinyJob job(RaggedRows(8, 1));
  EXPECT_EQ(job.Verify({"dp=2,sp=2"}, "run.dtype=float32"), absl::OkStatus());
  EXPECT_THAT(job.Verify({"run.dtype=float32"}).message(), HasSubstr("changes the numbers"));
}

TEST(VerifyTest, Bfloat16PassesRoundingAndCatchesAWrongSum) {
  ExpectCaught("trainer.fault=average_over_sp run.dtype=bfloat16 trainer.steps=1", "tp=2", "sp=2",
               "at step 1, the gradient of ");
}

TEST(VerifyTest, NanAndAMissingKeyNeverPass) {
  const TestFolder folder;
  const auto trace = [&](const std::string& name, std::string_view metrics) {
    for (const char* file :
         {"initial.safetensors", "gradients-1.safetensors", "weights.safetensors"}) {
      folder.Write(fs::path(name) / file, std::string("\2\0\0\0\0\0\0\0{}", 10));
    }
    return folder.Write(fs::path(name) / kMetricsFile, metrics).parent_path();
  };
  const fs::path nan = trace("nan", R"({"step": 1, "loss": null})");
  const fs::path plain = trace("plain", R"({"step": 1, "loss": 1})");
  const fs::path extra = trace("extra", R"({"step": 1, "loss": 1, "more": 0})");
  EXPECT_EQ(Must(CompareTraces(plain, plain, {.tolerance = 0})).first, std::nullopt);
  EXPECT_NE(Must(CompareTraces(nan, nan, {.tolerance = INFINITY})).first, std::nullopt);
  EXPECT_NE(Must(CompareTraces(plain, extra, {.tolerance = INFINITY})).first, std::nullopt);
  EXPECT_NE(Must(CompareTraces(extra, plain, {.tolerance = INFINITY})).first, std::nullopt);

  const TraceRules lenient = {.tolerance = 0.2, .judges_all_metrics = false};
  const fs::path flipped = trace("flipped", R"({"step": 1, "loss": 1, "more": 1})");
  const fs::path doubled = trace("doubled", R"({"step": 1, "loss": 2})");
  EXPECT_EQ(Must(CompareTraces(extra, flipped, lenient)).first, std::nullopt);
  EXPECT_NE(Must(CompareTraces(extra, plain, lenient)).first, std::nullopt);
  EXPECT_NE(Must(CompareTraces(plain, doubled, lenient)).first, std::nullopt);
}

TEST(VerifyTest, AJobTooBigForOneRankIsShrunkAndKeepsItsFaults) {
  // 69 billion weights, and a row of 3,000 tokens.
  const TinyJob job(
      RaggedRows(7, 1) + IdsPair(RandomIds(2000, 1), RandomIds(1000, 2), {3}),
      "model.hidden_size=8192 model.intermediate_size=28672 model.num_hidden_layers=80 "
      "model.num_attention_heads=64 model.num_key_value_heads=8 model.head_dim=128 "
      "loss.name=dpo trainer.name=test_faulty trainer.fault=average_over_sp trainer.pairs=true");
  EXPECT_EQ(job.Verify({"tp=2,pp=3,chunk_layers=[27,27,26],zero=3"}), absl::OkStatus());
  EXPECT_THAT(job.Verify({"sp=2"}).message(),
              AllOf(HasSubstr("The job is shrunk: new weights in 2 of 80 layers"),
                    HasSubstr("sp=2 changes the numbers")));
  EXPECT_THAT(job.Verify({"tp=3"}), IsRefused("64 attention heads"));
}

TEST(VerifyTest, TheConfigsOwnPipelineDoesNotBindOtherLayouts) {
  const TinyJob job(RaggedRows(4, 1),
                    "model.num_hidden_layers=5 pp=2 schedule=interleaved chunks_per_stage=2 "
                    "chunk_layers=[1,2,1,1]");
  EXPECT_EQ(job.Verify({"pp=2", "pp=2,schedule=1f1b", "dp=2"}), absl::OkStatus());
}

TEST(VerifyTest, ABadLayoutIsRefusedBeforeAnyRun) {
  const TinyJob job(RaggedRows(4, 1));
  EXPECT_THAT(job.Verify({"sp=2", "spp=2"}), IsRefused("the layout \"spp=2\"", "did you mean"));
  EXPECT_THAT(job.Verify({"tp=3"}), IsRefused("does not divide"));
  EXPECT_THAT(job.Verify({"dp=100000"}), IsRefused("can start at most"));
  EXPECT_THAT(job.Verify({"log.every=5"}), IsRefused("no part of a layout"));
  EXPECT_THAT(job.Verify({"sp"}), IsRefused("is not of the form"));
}

}  // namespace
}  // namespace keel
