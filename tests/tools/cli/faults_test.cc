// What a job of processes does about signals, lost ranks, a full disk and too little memory.

#include <sys/resource.h>

#include <csignal>

#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class FaultTest : public CommandTest {
 protected:
  static std::string Train(const std::string& more) {
    return "train job.toml trainer.steps=6 trainer.global_batch=3 data.shuffle=true " + more;
  }

  void AwaitFault() const {
    ASSERT_TRUE(Eventually([&] { return Exists(run_ / "fault"); }));
  }

  fs::path run_ = folder_ / "runs/job";
};

class SignalTest : public FaultTest, public testing::WithParamInterface<std::pair<int, int>> {};

TEST_P(SignalTest, TheStepIsFinishedAndSavedAndTheRunResumes) {
  const auto [signal, ranks] = GetParam();
  const std::string layout = absl::StrCat("parallel.dp=", ranks);
  const std::string command = Train(layout + Faulty("pause", 0, 3));
  Command job(folder_.path(), Words(command));
  AwaitFault();
  kill(job.pid(), signal);
  // A terminal signals the ranks too, and that is no second request.
  for (const pid_t rank : job.Children()) kill(rank, signal);
  folder_.Write("runs/job/go", "");
  const Finished stopped = job.Wait();
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("keel: interrupted after step 3 of 6, which is saved"));
  EXPECT_THAT(ListCheckpoints(run_), ElementsAre(3));
  EXPECT_FALSE(Exists(run_ / "model"));

  EXPECT_THAT(Keel(command).err, HasSubstr("resuming after step 3 of 6"));
  MustKeel(Train(layout + " run.dir=unbroken"));
  EXPECT_TRUE(SameRuns("runs/job", "unbroken"));
}
INSTANTIATE_TEST_SUITE_P(Signals, SignalTest,
                         testing::Values(std::pair(SIGTERM, 1), std::pair(SIGINT, 2),
                                         std::pair(SIGUSR1, 1)));

TEST_F(FaultTest, ASecondCtrlCDoesNotWaitForTheStep) {
  for (const char* layout : {"parallel.dp=1", "parallel.dp=2"}) {
    fs::remove_all(run_);
    Command job(folder_.path(), Words(Train(layout + Faulty("hang", 0, 2))));
    AwaitFault();
    const std::vector<pid_t> ranks = job.Children();
    ASSERT_TRUE(Eventually([&] { return kill(job.pid(), SIGINT) == 0 && !IsRunning(job.pid()); }));
    const Finished finished = job.Wait();
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr("interrupted again"));
    EXPECT_TRUE(std::ranges::none_of(ranks, IsRunning));
  }
}

TEST_F(FaultTest, ARankThatHangsIsSuspendedExitsOrThrowsIsNamedWithTheStep) {
  for (const auto& [fault, message] :
       {std::pair{"hang", "keel: rank 1 hung in step 3: the wait for an answer passed "},
        {"suspend", "keel: rank 1 stopped answering in step 3"},
        {"exit", "keel: rank 1 exited with status 0 in step 3"},
        {"throw", "keel: rank 1 failed in step 3: a bug in the trainer"}}) {
    fs::remove_all(run_);
    const Finished run =
        Keel(Train("parallel.dp=3 parallel.timeout_seconds=8" + Faulty(fault, 1, 3)));
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr(message));
    EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
  }
}

TEST_F(FaultTest, RanksThatWaitOnTheirDevicesAreNotBlamedForOneThatHangs) {
  for (const auto& [device, limit] : {std::pair{"held_up", "parallel.timeout_seconds"},
                                      {"unanswering", "parallel.timeout_seconds"},
                                      {"held_up", "run.step_timeout_seconds"}}) {
    fs::remove_all(run_);
    const Finished run = Keel(Train(absl::StrCat("run.device=", device, " parallel.dp=2 ", limit,
                                                 "=6", Faulty("stall", 1, 2))));
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, AllOf(HasSubstr("keel: rank 1 hung in step 2: "), HasSubstr(limit)));
  }
}

TEST_F(FaultTest, ABusyDeviceMayWorkForLongerThanTheTimeOutWithoutACollective) {
  folder_.Write("rows.jsonl", RaggedRows(16, 1));
  MustKeel(
      Train("run.device=held_up parallel.dp=2 parallel.schedule=crawling trainer.steps=1 "
            "trainer.global_batch=16 trainer.micro_batch_tokens=1 parallel.timeout_seconds=6" +
            Faulty("hang", 0, 2)));
  EXPECT_GT(MetricsOf("runs/job").at(0).At("perf/step_seconds"), 7);
}

TEST_F(FaultTest, AStepLimitEndsARankForWhichNobodyWaits) {
  const Finished run = Keel(Train("run.step_timeout_seconds=3" + Faulty("hang", 0, 2)));
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.err, "keel: rank 0 hung in step 2: it passed run.step_timeout_seconds = 3\n");
}

TEST_F(FaultTest, ARestartGoesOnFromTheLastCheckpoint) {
  const std::string job = "parallel.sp=2 checkpoint.every=2 run.max_restarts=1";
  const Finished run = Keel(Train(job + Faulty("die_once", 1, 6)));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, AllOf(HasSubstr("rank 1 died of signal 9 (Killed) in step 6"),
                             HasSubstr("restart 1 of 1"), HasSubstr("resuming after step ")));
  MustKeel(Train(job + " run.dir=unbroken"));
  EXPECT_TRUE(SameRuns("runs/job", "unbroken"));

  const Finished hopeless = Keel(Train("run.dir=b run.max_restarts=2" + Faulty("die", 0, 1)));
  EXPECT_EQ(hopeless.status, 1);
  EXPECT_THAT(hopeless.err, AllOf(HasSubstr("restart 2 of 2"), HasSubstr("keel: rank 0 died")));
}

TEST_F(FaultTest, TwoJobsCannotShareARunFolder) {
  Command first(folder_.path(), Words(Train(Faulty("pause", 0, 2))));
  AwaitFault();
  const Finished second = Keel(Train(Faulty("pause", 0, 2)));
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("another job is using"));
  folder_.Write("runs/job/go", "");
  EXPECT_EQ(first.Wait().status, 0);
  EXPECT_EQ(MetricsOf("runs/job").size(), 6);
}

TEST_F(FaultTest, AJobWhoseFolderWasReplacedFailsAndIsNotRestarted) {
  const std::string command =
      Train("parallel.dp=2 checkpoint.keep=1 run.max_restarts=1" + Faulty("pause", 0, 2));
  Command first(folder_.path(), Words(command));
  AwaitFault();
  fs::remove_all(run_);
  MustKeel(Train("trainer.steps=1 run.seed=1"));
  const std::string weights = Must(ReadFile(run_ / "model/model.safetensors"));
  folder_.Write("runs/job/go", "");
  const Finished stopped = first.Wait();
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, AllOf(HasSubstr("is no longer this job's run folder"),
                                 testing::Not(HasSubstr("restart 1"))));
  EXPECT_THAT(ListCheckpoints(run_), ElementsAre(1));
  EXPECT_TRUE(Must(ReadFile(run_ / "model/model.safetensors")) == weights);
  EXPECT_EQ(Keel(command).status, 2);
}

TEST_F(FaultTest, ALimitOnFileSizeIsAnErrorAndNoSignal) {
  MustKeel(Train("trainer.steps=2"));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {80'000, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  Command job(folder_.path(), Words(Train("")));
  setrlimit(RLIMIT_FSIZE, &usual);
  const Finished run = job.Wait();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("step 6 was not saved"), HasSubstr("File too large")));
  EXPECT_THAT(ListCheckpoints(run_), ElementsAre(2));
  EXPECT_THAT(run.err, HasSubstr("the final model is saved"));
  EXPECT_THAT(Keel(Train("")).err, HasSubstr("already finished"));
}

TEST_F(FaultTest, RunningOutOfMemoryNamesTheSettingsToChange) {
  const Finished run =
      Keel(Train("model.vocab_size=16000000 model.hidden_size=1000000 run.peak_flops=1"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("out of memory"), HasSubstr("trainer.micro_batch_tokens"),
                             HasSubstr("parallel.recompute=full"), HasSubstr("parallel.zero=3")));
}

}  // namespace
}  // namespace keel
