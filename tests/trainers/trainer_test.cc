// A trainer's hooks and state, and the preference trainer's cache.

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

class Counting : public Trainer {
 public:
  explicit Counting(Options& options) : updates_(options.Int("updates", 1, {}, "")) {}

  Responses responses() const override { return Responses::kOne; }

  absl::Status Start(Training& training) override {
    calls_.push_back(100.0 * static_cast<double>(training.train_data().size()));
    return absl::OkStatus();
  }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    calls_.push_back(static_cast<double>(step));
    Metrics metrics;
    for (int i = 0; i < updates_; ++i) metrics = training.Train(training.DataBatch(step));
    metrics.Set("calls", static_cast<double>(calls_.size()));
    return metrics;
  }

  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    calls_.push_back(-1);
    return Trainer::Evaluate(training);
  }

  absl::StatusOr<State> Checkpoint(Training& /*training*/, int64_t step) override {
    return State{{"calls", at::tensor(calls_)}, {"step", at::scalar_tensor(step, at::kDouble)}};
  }

 private:
  int64_t updates_;
  std::vector<double> calls_;
};
KEEL_REGISTER(Trainer, "test_counting", Counting, "");

TEST(TrainerTest, HooksRunInOrderAndTheStateIsSaved) {
  const TestFolder run;
  TinyJob job(RaggedRows(4, 1),
              "trainer.name=test_counting trainer.global_batch=1 trainer.steps=3 "
              "trainer.eval_every=2 log.every=9 "
              "log.to=jsonl dp=2");
  const Config config = job.WithEvaluation().config("run.dir=" + run.path().string());
  const RunLock lock = Must(RunLock::Take(run.path()));
  Must(LaunchThreads(Task::kTrain, Must(Job::Load(config, Purpose::kTrain))));

  const NamedTensors state = Must(SafetensorsFile::Open(run / kTrainerStateFile)).tensors();
  EXPECT_TRUE(state.at("calls").equal(at::tensor({400.0, 1.0, 2.0, -1.0, 3.0, -1.0}, at::kDouble)));
  EXPECT_EQ(state.at("step").item<double>(), 3);
  EXPECT_EQ(Must(ReadMetrics(run / kMetricsFile)).back().At("calls"), 5);
}

TEST(TrainerTest, AStepIsOneUpdate) {
  const TinyJob job(RaggedRows(4, 1), "trainer.name=test_counting");
  EXPECT_THAT(job.TryRun("trainer.updates=0").status().message(), HasSubstr("did not call Train"));
  EXPECT_THAT(job.TryRun("trainer.updates=2").status().message(), HasSubstr("only once"));
}

class CacheTest : public testing::Test {
 protected:
  Outcome Run(const std::string& settings = "", uint64_t rows = 1) const {
    return TinyJob(RaggedRows(7, rows),
                   "loss.name=dpo trainer.global_batch=3 trainer.steps=4 data.shuffle=true "
                   "trainer.eval_examples=2")
        .WithEvaluation()
        .Run(absl::StrCat("trainer.cache_reference=true run.cache_dir=", cache_.path().string(),
                          " ", settings));
  }

  std::map<fs::path, fs::file_time_type> Files() const {
    std::map<fs::path, fs::file_time_type> files;
    for (const auto& file : fs::recursive_directory_iterator(cache_.path())) {
      if (file.path().parent_path().filename() == "reference-1")
        files[file.path()] = file.last_write_time();
    }
    return files;
  }

  TestFolder cache_;
};

TEST_F(CacheTest, GivesTheNumbersOfALiveReferenceAndIsWrittenOnce) {
  const Outcome live = Run("trainer.cache_reference=false");
  EXPECT_THAT(Files(), testing::IsEmpty());
  const Outcome first = Run("sp=2 zero=3");
  const auto written = Files();
  const Outcome second = Run("dp=2 pp=2");
  EXPECT_EQ(written.size(), 2);
  EXPECT_EQ(Files(), written);
  for (const Outcome* run : {&first, &second}) {
    EXPECT_TRUE(Close(run->gradients, live.gradients));
    for (const char* key : {"loss", "margin", "eval/loss"}) {
      EXPECT_NEAR(run->steps.back().At(key), live.steps.back().At(key), 1e-9) << key;
    }
  }
}

TEST_F(CacheTest, IsKeyedByTheModelTheTypeAndTheData) {
  size_t files = 0;
  for (const char* change :
       {"", "run.seed=1", "model.rope_theta=50", "run.dtype=float32", "data.max_length=5"}) {
    Run(change);
    EXPECT_GT(Files().size(), files) << change;
    files = Files().size();
  }
  Run("", /*rows=*/2);
  EXPECT_EQ(Files().size(), files + 2);
}

TEST_F(CacheTest, IsKeyedByAFoldersWeights) {
  const TestFolder model;
  fs::copy("tests/data/losses/reference", model.path());
  Run("reference.path=" + model.path().string());
  Must(CopyFile("tests/data/losses/policy/model.safetensors", model / "model.safetensors"));
  Run("reference.path=" + model.path().string());
  EXPECT_EQ(Files().size(), 4);
}

TEST_F(CacheTest, ADamagedFileIsComputedAgain) {
  const Outcome first = Run();
  for (const auto& [path, time] : Files()) {
    std::string bytes = Must(ReadFile(path));
    bytes[bytes.size() - 2] ^= 1;
    Must(WriteFile(path, bytes));
  }
  const Outcome second = Run();
  EXPECT_TRUE(Identical(second.weights, first.weights));
  EXPECT_EQ(second.steps.back().At("eval/loss"), first.steps.back().At("eval/loss"));
}

TEST(CachedJobTest, TheEngineHoldsNoReference) {
  TinyJob(RaggedRows(2, 1), "loss.name=dpo trainer.cache_reference=true")
      .OnEngines("", [](Engine& engine, const Batch& batch) {
        EXPECT_THAT([&] { engine.Evaluate(batch); },
                    testing::ThrowsMessage<LossError>(HasSubstr("the trainer gave none")));
      });
}

}  // namespace
}  // namespace keel
