// The run folder, and what a new attempt does to it.

#include "framework/output/run_folder/run_folder.h"

#include "framework/output/run_folder/attempt.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;

class RunFolderTest : public testing::Test {
 protected:
  std::string Read(const fs::path& name) const { return Must(ReadFile(run_ / name)); }

  TestFolder folder_;
  fs::path run_ = folder_ / "run";
};

TEST_F(RunFolderTest, NothingOfTheUsersIsOverwritten) {
  {
    const RunLock held = Must(RunLock::Take(run_));
    EXPECT_THAT(RunLock::Take(run_), IsRefused("another job is using"));
  }
  Must(RunLock::Take(run_));
  EXPECT_THAT(FinishedModelOfRun(run_), IsRefused("has not finished"));

  folder_.Write("mine/checkpoints/old", "precious");
  EXPECT_THAT(RunLock::Take(folder_ / "mine"), IsRefused("already holds checkpoints"));
  EXPECT_FALSE(Exists(folder_ / "mine/run.lock"));

  folder_.Write("run/run.json", R"({"keel_run_format": 99})");
  EXPECT_THAT(FinishedModelOfRun(run_), IsRefused("keel_run_format 99"));
  EXPECT_THAT(RunLock::Take(run_), IsRefused("keel_run_format 99"));
}

TEST_F(RunFolderTest, ALockThatHasLostItsFolderLeavesTheNextOwnerAlone) {
  std::optional<RunLock> first = Must(RunLock::Take(run_));
  EXPECT_TRUE(first->owner().Check().ok());
  fs::remove_all(run_);
  EXPECT_THAT(first->owner().Check().message(), testing::HasSubstr("was removed"));
  {
    const RunLock second = Must(RunLock::Take(run_));
    EXPECT_THAT(first->owner().Check().message(), testing::HasSubstr("another job has taken"));
    first.reset();
    EXPECT_TRUE(second.owner().Check().ok());
  }
  EXPECT_FALSE(Exists(run_ / "run.owner"));
}

TEST_F(RunFolderTest, AnAttemptKeepsAllThatItReplaces) {
  folder_.Write("run/config.toml", "first");
  folder_.Write("run/metrics.jsonl", "{\"step\":1}\n{\"step\":2}\n{\"step\":10}\n{\"step\":1");
  folder_.Write("run/model/config.json", "final");
  for (const char* name : {"step-000002", "step-000010", "step-000011.partial", "notes"})
    folder_.Write(fs::path("run/checkpoints") / name / "file", name);

  EXPECT_EQ(Must(BeginAttempt(run_, 2, "second")), run_ / "attempt-1");
  EXPECT_EQ(Read("metrics.jsonl"), "{\"step\":1}\n{\"step\":2}\n");
  EXPECT_EQ(Read("attempt-1/metrics.jsonl"), "{\"step\":10}\n{\"step\":1");
  EXPECT_EQ(Read("attempt-1/config.toml"), "first");
  EXPECT_EQ(Read("attempt-1/model/config.json"), "final");
  EXPECT_EQ(Read("attempt-1/step-000010/file"), "step-000010");
  EXPECT_EQ(Read("checkpoints/notes/file"), "notes");
  EXPECT_EQ(Read("config.toml"), "second");
  EXPECT_THAT(ListCheckpoints(run_), ElementsAre(2));
  EXPECT_FALSE(Exists(PartialCheckpoint(run_, 11)));

  EXPECT_EQ(Must(BeginAttempt(run_, 2, "second")), "");
  EXPECT_EQ(Must(BeginAttempt(run_, 0, "second")), run_ / "attempt-2");
  EXPECT_FALSE(Exists(run_ / "metrics.jsonl"));
}

TEST_F(RunFolderTest, TheReplacedModelIsTheLastToMoveEvenIfOlderAttemptsWereRemoved) {
  EXPECT_EQ(ReplacedModelOfRun(run_), "");
  folder_.Write("run/attempt-9/model/config.json", "older");
  folder_.Write("run/model/config.json", "newer");
  Must(BeginAttempt(run_, 2, "first"));
  EXPECT_EQ(Must(BeginAttempt(run_, 2, "second")), run_ / "attempt-11");
  EXPECT_EQ(ReplacedModelOfRun(run_), run_ / "attempt-10/model");
}

TEST_F(RunFolderTest, AnOldCheckpointGoesOnlyOnceANewOneIsPublished) {
  for (const int64_t step : {9, 10, 1'000'000}) {
    folder_.Write(PartialCheckpoint(run_, step) / "file", "");
    if (step > 10) {
      EXPECT_THAT(ListCheckpoints(run_), ElementsAre(10, 9));
    }
    Must(PublishCheckpoint(run_, step, /*keep=*/2));
  }
  EXPECT_THAT(ListCheckpoints(run_), ElementsAre(1'000'000, 10));
  EXPECT_EQ(std::distance(fs::directory_iterator(CheckpointsOfRun(run_)), {}), 2);
}

}  // namespace
}  // namespace keel
