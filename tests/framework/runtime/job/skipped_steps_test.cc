// A gradient that is not finite never reaches the weights.

#include <cmath>

#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::HasSubstr;

// It spoils one token of one example, and so the gradient on one rank only.
class Poisoning : public Trainer {
 public:
  explicit Poisoning(Options& options) : steps_(options.Ints("poisoned", {}, "")) {}

  Responses responses() const override { return Responses::kPair; }
  bool gives_reference_log_probs() const override { return true; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    Batch batch = training.DataBatch(step);
    batch.reference_log_prob = at::full({batch.scored_tokens()}, -3, at::kDouble);
    if (std::ranges::count(steps_, step) > 0) batch.reference_log_prob[-1].fill_(NAN);
    return training.Train(batch);
  }

 private:
  std::vector<int64_t> steps_;
};
KEEL_REGISTER(Trainer, "test_poisoning", Poisoning, "");

constexpr const char* kJob = "loss.name=dpo trainer.name=test_poisoning trainer.global_batch=2 ";

class SkipTest : public testing::TestWithParam<std::string> {};

TEST_P(SkipTest, ASkippedStepIsAsIfItsRowsWereNotThere) {
  const std::string before = RaggedRows(2, 1);
  const std::string after = RaggedRows(4, 3);
  const std::string settings = kJob + GetParam() + " optimizer.weight_decay=0.1";
  const TinyJob with(before + RaggedRows(2, 2) + after, settings);
  const TinyJob without(before + after, settings);
  const TinyRun skipping(with);
  const TinyRun clean(without);
  Must(skipping.Train("trainer.steps=4 trainer.poisoned=[2]"));
  Must(clean.Train("trainer.steps=3"));
  EXPECT_TRUE(Identical(skipping.weights(), clean.weights()));
  EXPECT_EQ(Must(ReadFile(skipping.path() / "skipped.jsonl")), "{\"step\":2,\"rows\":[3,4]}\n");
  for (const Metrics& line : skipping.log())
    EXPECT_EQ(line.Find("skipped") == 1, line.At("step") == 2);
}
INSTANTIATE_TEST_SUITE_P(
    Jobs, SkipTest,
    testing::Values("dp=2 zero=3", "dp=2 pp=2 log.every=100",
                    "tp=2 optimizer.name=sgd optimizer.momentum=0.9 optimizer.clip_norm=0",
                    "optimizer.name=test_plain", "run.dtype=bfloat16"));

// With nothing but Step.
class Plain : public Optimizer {
 public:
  explicit Plain(Options& options) : decay_(options.NonNegative("weight_decay", 0, "")) {}

  void Step(const std::vector<OwnedSlice>& slices, double rate) override {
    for (const OwnedSlice& slice : slices)
      slice.value.add_(slice.grad + decay_ * slice.value, -rate);
  }
  int state_size() const override { return 0; }

 private:
  double decay_;
};
KEEL_REGISTER(Optimizer, "test_plain", Plain, "");

TEST(SkippedStepsTest, ASetNumberInARowEndsTheRunAcrossARestart) {
  const TinyJob job(RaggedRows(8, 1),
                    absl::StrCat(kJob, "dp=2 trainer.steps=20 log.every=50 ",
                                 "optimizer.max_skipped_steps=3 trainer.poisoned=[2,3,5,6,7]"));
  const TinyRun run(job);
  run.TrainThrough(6);
  EXPECT_THAT(run.Train().message(), HasSubstr("not finite at step 7 and the 2 before it"));
  EXPECT_EQ(std::ranges::count(Must(ReadFile(run.path() / "skipped.jsonl")), '\n'), 5);
  Must(run.Train("optimizer.max_skipped_steps=4"));
  EXPECT_EQ(std::ranges::count(Must(ReadFile(run.path() / "skipped.jsonl")), '\n'), 5);
}

TEST(SkippedStepsTest, ARunThatEndsWithoutAFiniteLossHasFailedAndCanGoOn) {
  const TinyJob job(RaggedRows(8, 1),
                    absl::StrCat(kJob, "dp=2 log.every=50 trainer.steps=4 trainer.poisoned=[3,4]"));
  const TinyRun run(job);
  // The second time, the run resumes from the last step's checkpoint, with no step left.
  for (int time = 0; time < 2; ++time) {
    const absl::Status status = run.Train();
    EXPECT_THAT(status.message(), HasSubstr("ends with 2 skipped steps and no finite loss"));
    EXPECT_FALSE(IsInputError(status));
    EXPECT_TRUE(Exists(run.path() / "checkpoints/step-000004"));
    EXPECT_FALSE(Exists(run.path() / "model"));
  }
  Must(run.Train("trainer.steps=5"));
  EXPECT_TRUE(Exists(run.path() / "model"));
}

TEST(SkippedStepsTest, ARunThatSkippedEveryStepHasFailed) {
  const TinyJob job(RaggedRows(8, 1), absl::StrCat(kJob, "trainer.steps=2 trainer.poisoned=[1,2]"));
  EXPECT_THAT(TinyRun(job).Train().message(), HasSubstr("diverged"));
}

}  // namespace
}  // namespace keel
