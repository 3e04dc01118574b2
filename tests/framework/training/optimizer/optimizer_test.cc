#include <nlohmann/json.hpp>

#include "tests/support/jobs.h"

namespace keel {
namespace {

// The value of a weight that starts at 1, after steps at rate 0.1 with the given gradients.
double After(std::string_view name, std::string_view settings, const std::vector<int64_t>& shape,
             const std::vector<double>& gradients) {
  Config config;
  Apply(settings, config);
  const auto optimizer = Must(Registry<Optimizer>::Make(name, config.Section("optimizer")));
  Must(config.Check());
  const Parameter parameter = {.shape = shape};
  const OwnedSlice slice = {
      &parameter, {0, 1}, at::ones({1}, at::kDouble), at::ones({1}, at::kDouble)};
  for (const double gradient : gradients) {
    slice.grad.fill_(gradient);
    optimizer->Step({slice}, 0.1);
  }
  return slice.value.item<double>();
}

TEST(OptimizerTest, AdamWByHand) {
  const std::string settings =
      "optimizer.betas=[0.5,0.75] optimizer.eps=1 optimizer.weight_decay=2";
  // The corrected mean and root mean square are 3 and 3, and then 1/3 and sqrt(31/7).
  const double second_update = 0.1 / 3 / (std::sqrt(31.0 / 7) + 1);
  EXPECT_NEAR(After("adamw", settings, {1, 1}, {3, -1}), (0.8 - 0.075) * 0.8 - second_update,
              1e-15);
  EXPECT_NEAR(After("adamw", settings, {1}, {3, -1}), 1 - 0.075 - second_update, 1e-15);
}

TEST(OptimizerTest, SgdByHand) {
  EXPECT_NEAR(After("sgd", "", {1, 1}, {3, -1}), 0.8, 1e-15);
  const std::string settings = "optimizer.momentum=0.5 optimizer.weight_decay=2";
  // The directions are 3 + 2, and then 2.5 - 1 + 1.
  EXPECT_NEAR(After("sgd", settings, {1, 1}, {3, -1}), 0.25, 1e-15);
  EXPECT_NEAR(After("sgd", settings, {1}, {3, -1}), 0.65, 1e-15);
}

TEST(OptimizerTest, ClippingScalesTheWholeGradientAndTheLogHasTheNormBefore) {
  const TinyJob job(RaggedRows(4, 1), "optimizer.name=sgd dp=2 sp=2");
  const NamedTensors start = job.Run("optimizer.lr=0").weights;
  for (const double limit : {0.0, 0.25, 1000.0}) {
    const Outcome run = job.Run(absl::StrCat("optimizer.lr=1 optimizer.clip_norm=", limit));
    double norm = 0;
    for (const auto& [name, grad] : run.gradients)
      norm = std::hypot(norm, grad.norm().item<double>());
    ASSERT_GT(norm, 1);
    EXPECT_NEAR(run["grad_norm"], norm, 1e-12);
    NamedTensors expected;
    const double scale = limit == 0.25 ? 0.25 / (norm + 1e-6) : 1;
    for (const auto& [name, grad] : run.gradients) expected[name] = start.at(name) - scale * grad;
    EXPECT_TRUE(Close(run.weights, expected)) << limit;
  }
}

TEST(LearningRateTest, SchedulesMatchTransformers) {
  const Json cases = Json::parse(Must(ReadFile("tests/data/peer/schedules.json")));
  ASSERT_EQ(cases.size(), 6);
  for (Json options : cases) {
    options["lr"] = 1;
    Config config = Config::FromJson(options, "schedules.json");
    const LearningRate rate = Must(LearningRate::Read(config.Section("")));
    for (int step = 1; step <= 12; ++step) {
      EXPECT_NEAR(rate.At(step, 12), options["rates"][step - 1].get<double>(), 1e-15) << options;
    }
  }
}

TEST(LearningRateTest, RatesAndFirstWeightsAreTheSameOnEveryLayout) {
  const TinyJob job(RaggedRows(4, 1), "run.seed=5");
  const NamedTensors start = job.Run("optimizer.lr=0").weights;
  for (const char* layout : {"dp=3 zero=3", "sp=2 cp=2", "tp=2 pp=2"}) {
    EXPECT_TRUE(Identical(job.Run(absl::StrCat("optimizer.lr=0 ", layout)).weights, start));
    const Outcome run = job.Run(
        absl::StrCat("optimizer.lr=0.008 optimizer.schedule=linear trainer.steps=8 ", layout));
    for (int i = 0; i < 8; ++i) EXPECT_NEAR(run.steps[i].At("lr"), 0.001 * (8 - i), 1e-17);
  }
  EXPECT_FALSE(Identical(job.Run("optimizer.lr=0 run.seed=6").weights, start));
}

}  // namespace
}  // namespace keel
