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

}  // namespace
}  // namespace keel
