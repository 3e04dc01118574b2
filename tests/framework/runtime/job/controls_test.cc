// The controls of a run: when it evaluates, on which rows, and when it stops.

#include <array>
#include <set>

#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::ElementsAre;

std::vector<int64_t> StepsWith(const TinyRun& run, std::string_view key) {
  std::vector<int64_t> steps;
  for (const Metrics& line : run.log()) {
    if (line.Find(key)) steps.push_back(static_cast<int64_t>(line.At("step")));
  }
  return steps;
}

// Its evaluations have a given score at each step.
class Scripted : public Trainer {
 public:
  Responses responses() const override { return Responses::kOne; }
  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    step_ = step;
    return Trainer::Step(training, step);
  }
  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    constexpr std::array kScores = {9.0, 1.0, 3.0, 2.0, 3.05, 2.5, 3.05, 1.0, 4.0, 0.0};
    Metrics metrics = training.Evaluate(training.EvaluationBatch());
    metrics.Set("score", kScores.at(step_));
    return metrics;
  }

 private:
  int64_t step_ = 0;
};
KEEL_REGISTER(Trainer, "test_scripted", Scripted, "");

constexpr const char* kScripted =
    "trainer.name=test_scripted trainer.steps=9 trainer.best_metric=eval/score "
    "trainer.best_is=highest trainer.eval_at_start=true checkpoint.keep=1 ";

TEST(ControlsTest, EarlyStoppingAndTheBestCheckpointSurviveARestart) {
  TinyJob job(RaggedRows(2, 1), absl::StrCat(kScripted, "checkpoint.keep_best=true ",
                                             "trainer.early_stopping_patience=3"));
  const TinyRun run(job.WithEvaluation());
  run.TrainThrough(5, "dp=2");
  Must(run.Train());
  EXPECT_THAT(StepsWith(run, "eval/score"), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(StepsWith(run, "stopped_early"), ElementsAre(7));
  EXPECT_THAT(ListCheckpoints(run.path()), ElementsAre(7, 4));
  Must(run.Train());
  EXPECT_EQ(run.log().size(), 8);
  Must(run.Train("trainer.early_stopping_patience=4"));
  EXPECT_THAT(ListCheckpoints(run.path()), ElementsAre(9, 8));

  const TinyRun demanding(job);
  Must(demanding.Train("trainer.early_stopping_threshold=0.1"));
  EXPECT_THAT(ListCheckpoints(demanding.path()), ElementsAre(5, 4));
}

TEST(ControlsTest, TheRankingStartsAgainIfTheEarlierBestNoLongerCounts) {
  TinyJob job(RaggedRows(2, 1), absl::StrCat(kScripted, "trainer.early_stopping_patience=3"));
  job.WithEvaluation();
  // Step 4 is the best of the first five. Without it, step 6 is the best of the next two.
  for (const char* change : {"trainer.eval_examples=1", "checkpoint.keep_best=true"}) {
    const TinyRun run(job);
    run.TrainThrough(5, "");
    Must(run.Train(absl::StrCat("trainer.steps=7 ", change)));
    const Manifest last = Must(Manifest::Read(CheckpointFolder(run.path(), 7)));
    EXPECT_EQ(last.best.value_or(BestEvaluation()).step, 6) << change;
  }
}

TEST(ControlsTest, AMetricThatIsNotThereStopsTheRunWithItsStepsSaved) {
  TinyJob job(RaggedRows(2, 1), "trainer.steps=3 checkpoint.keep_best=true");
  EXPECT_THAT(job.TryRun(), IsRefused("checkpoint.keep_best needs data.eval"));
  const TinyRun run(job.WithEvaluation());
  EXPECT_THAT(run.Train("trainer.best_metric=eval/tokens"), IsRefused("needs trainer.best_is"));
  EXPECT_THAT(run.Train("trainer.best_metric=eval/margin"), IsRefused("has only", "eval/accuracy"));
  EXPECT_THAT(ListCheckpoints(run.path()), ElementsAre(1));
  EXPECT_EQ(run.Train(), absl::OkStatus());
}

TEST(ControlsTest, TheFirstEvaluationIsOfTheModelAsItStartsAndEpochsMayBeFractions) {
  TinyJob job(RaggedRows(10, 1));
  const auto config = [&](const std::string& settings) {
    Config changed = job.config(settings);
    changed.Erase("trainer.steps");
    return changed;
  };
  const TinyRun run(job.WithEvaluation());
  Must(run.Train("trainer.eval_at_start=true"));
  EXPECT_NEAR(run.log()[0].At("eval/loss"), run.log()[1].At("loss"), 1e-12);

  // 30 steps of which a tenth is 3, although 0.1 x 30 is above 3 in binary.
  const std::vector<Metrics> steps =
      Must(TryRun(config("trainer.global_batch=1 trainer.epochs=2.95 optimizer.warmup_fraction=0.1 "
                         "trainer.eval_each_epoch=false")))
          .steps;
  ASSERT_EQ(steps.size(), 30);
  EXPECT_DOUBLE_EQ(steps[2].At("lr"), 0.01 * 2 / 3);
  EXPECT_EQ(steps[3].At("lr"), 0.01);
  EXPECT_FALSE(steps[9].Find("eval/loss"));
  EXPECT_TRUE(steps[29].Find("eval/loss"));
  EXPECT_THAT(TryRun(config("trainer.epochs=0")), IsRefused("must be above 0"));
  EXPECT_THAT(job.TryRun("optimizer.warmup_steps=1 optimizer.warmup_fraction=0.1"),
              IsRefused("cannot be given with warmup_steps"));
}

TEST(ControlsTest, HeldOutRowsAreNeverTrainedOnAndDoNotDependOnTheSeed) {
  std::string rows;
  for (int i = 0; i < 30; ++i) rows += IdsRow({i}, {1, 2});
  const TinyJob job(rows, "data.eval_fraction=0.2 reward.name=random");
  const auto firsts = [](const LoadedData& data) {
    std::set<TokenId> ids;
    for (int64_t i = 0; i < data.examples.size(); ++i) ids.insert(data.examples[i].prompt[0]);
    return ids;
  };
  const Job training = Must(Job::Load(job.config(), Purpose::kTrain));
  const std::set<TokenId> held_out = firsts(training.eval);
  std::set<TokenId> all = firsts(training.train);
  EXPECT_EQ(all.size(), 24);
  EXPECT_EQ(training.train.examples.tokens(), 24 * 3);
  all.insert(held_out.begin(), held_out.end());
  EXPECT_EQ(all.size(), 30);
  EXPECT_EQ(firsts(training.eval_prompts), held_out);
  EXPECT_EQ(firsts(Must(Job::Load(job.config("run.seed=7"), Purpose::kEvaluate)).eval), held_out);
  EXPECT_EQ(firsts(Must(Job::Load(job.config("sample.held_out=true"), Purpose::kGenerate)).train),
            held_out);
  EXPECT_THAT(TinyJob(IdsRow({1}, {2})).TryRun("data.eval_fraction=0.5"),
              IsRefused("at least two"));
}

}  // namespace
}  // namespace keel
