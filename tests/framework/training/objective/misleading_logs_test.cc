// A loss cannot make the log mislead without the user being told.

#include "framework/training/objective/loss.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

std::string WarningsOfRun(const TinyJob& job, std::string_view settings) {
  testing::internal::CaptureStderr();
  const absl::Status status = job.TryRun(settings).status();
  std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(status, absl::OkStatus());
  return printed;
}

TEST(MisleadingLogsTest, AStepInWhichEveryWeightIsZeroGetsAWarning) {
  const TinyJob job(IdsRow({1}, {5, 6}) + Repeated(IdsRow({1}, {5, 5}), 4),
                    "trainer.global_batch=1 trainer.steps=5 log.every=100");
  EXPECT_THAT(
      WarningsOfRun(job, "loss.name=test_given loss.ignored=5"),
      testing::AllOf(testing::HasSubstr("in step 2, every weight of the loss \"test_given\" is 0"),
                     testing::HasSubstr("This has happened in 4 steps"),
                     testing::Not(testing::HasSubstr("in step 1,")),
                     testing::Not(testing::HasSubstr("in step 4,"))));
  EXPECT_THAT(WarningsOfRun(job, "loss.name=[cross_entropy,test_given] loss.test_given.ignored=5"),
              testing::AllOf(testing::HasSubstr("the loss \"test_given\" is 0"),
                             testing::Not(testing::HasSubstr("the loss \"cross_entropy\""))));
}

class NamedMetric : public TokenLoss {
 public:
  explicit NamedMetric(Options& options) : metric_(options.String("metric", "free", "")) {}

  Needs needs() const override { return {.responses = Responses::kGroup}; }

  void Compute(const TokenScores& in, Terms& out) const override {
    out.Minimize("nll", PerToken(-in.log_prob()));
    out.Report(metric_, PerToken(in.log_prob()));
  }

 private:
  std::string metric_;
};
KEEL_REGISTER_LOSS("test_named_metric", NamedMetric, "Reports a metric of any name");

// The names come from a real log, so a key that Keel gains later is covered too.
TEST(MisleadingLogsTest, AMetricMayTakeNoNameThatKeelLogs) {
  TinyJob job(RaggedRollouts(2), "loss.name=test_named_metric");
  Metrics logged = job.WithEvaluation().Run().steps.at(0);
  logged.Set("skipped", 1);
  ASSERT_TRUE(logged.Find("mean_reward").has_value());
  for (const auto& [key, value] : logged.entries()) {
    if (key == "nll" || key == "free") continue;
    EXPECT_THAT(job.TryRun("loss.metric=" + key), IsRefused("must rename", key));
  }
}

}  // namespace
}  // namespace keel
