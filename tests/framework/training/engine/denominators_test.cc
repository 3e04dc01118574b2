// Every average is over the global batch, however that is split. Under the loss test_given, a
// token's loss is its id.

#include <cmath>

#include "framework/training/engine/gather_parameter.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

constexpr double kRounding = 1e-12;

TEST(DenominatorsTest, TheLoggedLossDoesNotShrinkWithAccumulation) {
  const TinyJob job(Repeated(IdsRow({1}, {2, 2, 2, 2}), 8));
  for (const char* loss : {"test_given", "test_ppo"}) {
    for (const int sp : {1, 2}) {
      for (const int micro_batches : {1, 4, 8}) {
        const std::string settings =
            absl::StrCat("loss.name=", loss, " sp=", sp, " budget=", 32 / micro_batches / sp);
        EXPECT_NEAR(job.Run(settings)["loss"], 2, kRounding) << settings;
      }
    }
  }
}

TEST(DenominatorsTest, TheLoggedLossCoversAllMicroBatchesOfAllRanks) {
  const TinyJob job(
      IdsRow({9}, {1, 1}) + IdsRow({9}, {2, 2}) + IdsRow({9}, {3, 3}) + IdsRow({9}, {4, 4}),
      "loss.name=test_given budget=2");
  for (const char* layout : {"dp=1", "dp=2"}) {
    const Outcome run = job.Run(layout);
    EXPECT_NEAR(run["loss"], 2.5, kRounding) << layout;
    EXPECT_NEAR(run["loss_max"], 4, kRounding) << layout;
  }
  // Rows of one cost are dealt in turn, so the second rank has 2 and 4.
  EXPECT_NEAR(job.Run("dp=2")["perf/rank_loss_max"], 3, kRounding);
}

TEST(DenominatorsTest, EachAverageIsWhatItSaysOnEverySplit) {
  const TinyJob job(IdsRow({9}, {2}) + IdsRow({9}, {4, 4, 4}), "loss.name=test_given");
  const std::vector<std::pair<std::string, double>> averages = {
      {"loss.average=tokens", 3.5},
      {"loss.average=sequence_means", 3.0},
      {"loss.average=sequence_sums", 7.0},
      {"loss.average=constant_length loss.average_length=10", 0.7}};
  for (const auto& [average, expected] : averages) {
    const Outcome reference = job.Run(average);
    for (const char* layout : {"", "budget=1", "dp=2", "sp=2", "pp=2 budget=1"}) {
      const Outcome run = job.Run(absl::StrCat(average, " ", layout));
      EXPECT_NEAR(run["loss"], expected, kRounding) << average << " " << layout;
      EXPECT_TRUE(Close(run.gradients, reference.gradients)) << average << " " << layout;
    }
  }
}

TEST(DenominatorsTest, OneScoredTokenAmongSixteenHasItsWholeGradient) {
  const TinyJob job(IdsRow(RandomIds(15, 1), {7}));
  const Outcome reference = job.Run();
  EXPECT_GT(reference["grad_norm"], 0.1);
  for (const char* layout : {"sp=2", "sp=4"}) {
    EXPECT_TRUE(Close(job.Run(layout).gradients, reference.gradients)) << layout;
  }
}

TEST(DenominatorsTest, EachOfFourPairsWeighsAQuarter) {
  // 12, 4, 4 and 4 tokens go through the model.
  const std::vector<std::string> pairs = {
      IdsPair({1}, RandomIds(6, 1), RandomIds(6, 2)), IdsPair({2}, {3, 4}, {5, 6}),
      IdsPair({7}, {8, 9}, {10, 11}), IdsPair({12}, {13, 14}, {15, 16})};
  NamedTensors mean;
  for (const std::string& pair : pairs) {
    for (const auto& [name, alone] : TinyJob(pair).Run("loss.name=dpo").gradients) {
      mean[name] = mean.contains(name) ? mean[name] + alone / 4 : alone / 4;
    }
  }
  const TinyJob job(pairs[0] + pairs[1] + pairs[2] + pairs[3], "loss.name=dpo");
  for (const char* packing : {"budget=24", "budget=16", "budget=12", "budget=8", "dp=2"}) {
    EXPECT_TRUE(Close(job.Run(packing).gradients, mean)) << packing;
  }
  const TinyJob equal(pairs[1] + pairs[2] + pairs[3] + pairs[1], "loss.name=dpo");
  EXPECT_TRUE(Close(equal.Run("budget=8").gradients, equal.Run().gradients));  // [2, 2]
}

TEST(DenominatorsTest, AShortLastBatchIsNotHalved) {
  const TinyJob job(Repeated(IdsRow({1, 2}, {3, 4, 5}), 10),
                    "trainer.global_batch=4 trainer.epochs=1 optimizer.lr=0");
  for (const char* layout : {"", "dp=3 budget=4"}) {
    const Outcome run = job.Run(layout);
    ASSERT_EQ(run.steps.size(), 3);
    EXPECT_EQ(run.steps[2].At("examples"), 2);
    for (const Metrics& step : run.steps) {
      EXPECT_NEAR(step.At("loss"), run["loss"], kRounding) << layout;
      EXPECT_NEAR(step.At("grad_norm"), run["grad_norm"], kRounding) << layout;
    }
  }
}

TEST(DenominatorsTest, TokensOfWeightZeroAreNotInTheDenominator) {
  const TinyJob job(IdsRow({9}, {1, 1, 5, 1, 5, 1}) + IdsRow({9}, {5, 1, 1, 1, 1, 5}),
                    "loss.name=test_given loss.ignored=5");
  for (const char* layout : {"", "dp=2 sp=2"}) {
    EXPECT_NEAR(job.Run(layout)["loss"], 1, kRounding) << layout;
  }
}

TEST(DenominatorsTest, ATermWithNoWeightAddsNothingAndIsLeftOut) {
  const Outcome run = TinyJob(IdsRow({9}, {5, 5})).Run("loss.name=test_given loss.ignored=5 sp=2");
  EXPECT_EQ(run["loss"], 0);
  EXPECT_EQ(run["grad_norm"], 0);
  EXPECT_EQ(run.steps[0].Find("given"), std::nullopt);
}

// Along a random direction in each parameter in turn, with accumulation.
void ExpectGradientOfTheReportedLoss(std::string_view settings) {
  const TinyJob job(RaggedRows(5, 3),
                    "budget=20 trainer.head_chunk_tokens=4 optimizer.clip_norm=0");
  job.OnEngines(settings, [&](Engine& engine, const Batch& batch) {
    const auto step = [&](double rate) {
      return engine.Train(engine.Plan(batch), {.rate = rate, .report = true}).At("loss");
    };
    step(0.01);  // Away from the reference.

    for (const Parameter& parameter : engine.model().model().parameters()) {
      const at::Tensor direction =
          RandomWeights(1)({parameter.name, parameter.shape, {0, 1}}).to(at::kDouble);
      const auto move = [&](double distance) {
        for (const OwnedSlice& slice : engine.model().store().slices()) {
          if (slice.parameter == &parameter) slice.value.add_(direction.flatten(), distance);
        }
        return step(0);
      };
      constexpr double kStep = 1e-6;
      const double above = move(kStep);
      const double below = move(-2 * kStep);
      move(kStep);
      const auto slope = (GatherWhole(engine.model(), parameter, &OwnedSlice::grad) * direction)
                             .sum()
                             .item<double>();
      EXPECT_NEAR((above - below) / (2 * kStep), slope, 1e-6 * std::abs(slope) + 1e-8)
          << settings << ": " << parameter.name;
    }
  });
}

TEST(DenominatorsTest, TheGradientIsAFiniteDifferenceOfTheReportedLoss) {
  ExpectGradientOfTheReportedLoss("model.attention_bias=true model.mlp_bias=true");
  ExpectGradientOfTheReportedLoss("loss.average=sequence_means model.tie_word_embeddings=true");
  ExpectGradientOfTheReportedLoss("loss.name=dpo");
  ExpectGradientOfTheReportedLoss("loss.name=dpo pp=2 model.tie_word_embeddings=true");
  ExpectGradientOfTheReportedLoss("loss.name=test_pooled trainer.head_keep_mib=0");
}

}  // namespace
}  // namespace keel
