#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <nlohmann/json.hpp>

#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"
#include "framework/output/loggers/event_file.h"
#include "framework/output/loggers/logger.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Metrics Step(double step, std::string_view key = "loss") {
  Metrics metrics;
  metrics.Set("step", step);
  metrics.Set(key, 0.5);
  return metrics;
}

auto IsOneWarning(const std::string& cause) {
  return AllOf(testing::MatchesRegex("warning [^\n]*\n"), HasSubstr(cause));
}

template <typename Condition>
bool Soon(const Condition& holds) {
  const absl::Time deadline = absl::Now() + absl::Seconds(20);
  while (!holds() && absl::Now() < deadline) absl::SleepFor(absl::Milliseconds(2));
  return holds();
}

class LoggerTest : public testing::Test {
 protected:
  LoggerTest() { folder_.Write("run/config.toml", "plugins = []\n[optimizer]\nlr = 0.25\n"); }

  std::unique_ptr<Logger> Open(std::string_view name) {
    std::unique_ptr<Logger> logger = Must(Registry<Logger>::Make(name, config_.Section("log")));
    Must(logger->Open({run_, 2}));
    return logger;
  }

  // Returns what was printed on standard error.
  std::string Train(std::string_view name, int steps, std::string_view key = "loss") {
    testing::internal::CaptureStderr();
    const std::unique_ptr<Logger> logger = Open(name);
    for (int step = 1; step <= steps; ++step) EXPECT_TRUE(logger->Log(Step(step, key)).ok());
    logger->Close();
    return testing::internal::GetCapturedStderr();
  }

  TestFolder folder_;
  fs::path run_ = folder_ / "run";
  Config config_;
};

class TensorBoardTest : public LoggerTest {
 protected:
  static std::string EventsIn(const fs::path& run) {
    const std::vector<fs::path> files(fs::directory_iterator(run / "tensorboard"), {});
    EXPECT_EQ(files.size(), 1);
    EXPECT_THAT(files.at(0).filename().string(), HasSubstr("tfevents"));
    return Must(ReadFile(files.at(0)));
  }
};

TEST_F(TensorBoardTest, RecordsAreThoseThatTensorBoardWrites) {
  Metrics metrics;
  metrics.Set("step", 5e9);
  metrics.Set("loss", 0.1);
  std::string key = "eval/";
  for (int i = 0; i < 40; ++i) key += "long";
  metrics.Set(key, -2);
  metrics.Set("huge", HUGE_VAL);
  metrics.Set("zero", 0);
  EXPECT_EQ(OpeningRecords(1.5, 1) + StepRecord(1700000000.25, metrics),
            Must(ReadFile("tests/data/tensorboard/events.bin")));
}

TEST_F(TensorBoardTest, AStepIsInTheFileAtOnce) {
  const std::unique_ptr<Logger> logger = Open("tensorboard");
  Must(logger->Log(Step(1, "margin")));
  EXPECT_THAT(EventsIn(run_), AllOf(HasSubstr("brain.Event:2"), HasSubstr("margin")));
}

TEST_F(TensorBoardTest, ARestartMovesEarlierEventsToTheirAttempt) {
  Must(CreateFolders(run_ / "attempt-1"));
  Train("tensorboard", 1, "second");
  Must(CreateFolders(run_ / "attempt-2"));
  EXPECT_EQ(Train("tensorboard", 1, "third"), "");
  EXPECT_THAT(EventsIn(run_), AllOf(HasSubstr("third"), Not(HasSubstr("second"))));
  EXPECT_THAT(EventsIn(run_ / "attempt-2"), HasSubstr("second"));
}

TEST_F(TensorBoardTest, AFileThatCannotGrowGivesOneWarning) {
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small = {1000, old.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string printed = Train("tensorboard", 100);
  setrlimit(RLIMIT_FSIZE, &old);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_THAT(printed, IsOneWarning(".keel: File too large"));
}

class WandbTest : public LoggerTest {
 protected:
  // A shell script stands in for Python. It can write to files whose names start with "$0".
  void UseProgram(std::string_view script) {
    fs::permissions(folder_.Write("fake python", absl::StrCat("#!/bin/sh\n", script, "\n")),
                    fs::perms::owner_all);
    config_.SetString("log.python", (folder_ / "fake python").string());
  }
  std::string Written(std::string_view suffix) const {
    return ReadFile(folder_ / absl::StrCat("fake python.", suffix)).value_or("");
  }
  std::vector<std::string> InputLines() const {
    return absl::StrSplit(Written("input"), '\n', absl::SkipEmpty());
  }
  // Whether the process whose id the program wrote is alive.
  bool IsRunning() const {
    const fs::path stat = absl::StrCat("/proc/", std::stoi(Written("pid")), "/stat");
    return ReadFile(stat).value_or(") Z").find(") Z") == std::string::npos;
  }

  ScopedVariable no_id_{"WANDB_RUN_ID", std::nullopt};
};

TEST_F(WandbTest, SendsTheScriptTheRunAndEachStepAsData) {
  UseProgram(R"(printf %s "$*" > "$0.arguments"; echo an address >&0; cat > "$0.input")");
  const std::string name = "a \"name\"\n$(false) '";
  config_.SetString("log.run_name", name);
  config_.SetString("log.project", "maths");
  EXPECT_EQ(Train("wandb", 2), "wandb      an address\n");
  EXPECT_EQ(Written("arguments"),
            "-c " + Must(ReadFile("framework/output/loggers/wandb_script.py")));
  const std::vector<std::string> lines = InputLines();
  ASSERT_THAT(lines, testing::ElementsAre(testing::_, R"({"step": 1, "loss": 0.5})",
                                          R"({"step": 2, "loss": 0.5})"));
  Json job = Json::parse(lines[0]);
  EXPECT_EQ(job["name"], name);
  EXPECT_EQ(job["first_step"], 1);
  EXPECT_EQ(job["project"], "maths");
  EXPECT_EQ(job["folder"], run_.string());
  EXPECT_EQ(job["config"].dump(), R"({"optimizer":{"lr":0.25},"plugins":[]})");
}

TEST_F(WandbTest, ARestartKeepsTheId) {
  UseProgram(R"(cat > "$0.input")");
  const auto next_id = [&] {
    Train("wandb", 1);
    return Json::parse(InputLines().at(0))["id"].get<std::string>();
  };
  const std::string first = next_id();
  EXPECT_EQ(next_id(), first);
  fs::remove_all(run_ / "wandb");
  EXPECT_NE(next_id(), first);
  {
    const ScopedVariable given("WANDB_RUN_ID", "mine");
    EXPECT_EQ(next_id(), "mine");
  }
  EXPECT_EQ(next_id(), "mine");
}

TEST_F(WandbTest, AClientThatStartsLateLosesNothing) {
  UseProgram(R"(sleep 0.3; cat > "$0.input")");
  EXPECT_EQ(Train("wandb", 2000, std::string(500, 'k')), "");
  const std::vector<std::string> lines = InputLines();
  ASSERT_EQ(lines.size(), 2001);
  EXPECT_THAT(lines.back(), testing::StartsWith(R"({"step": 2000, )"));
}

TEST_F(WandbTest, AMissingPythonGivesOneWarning) {
  config_.SetString("log.python", "no-such-python");
  EXPECT_THAT(Train("wandb", 3), IsOneWarning(R"("no-such-python": No such file)"));
}

TEST_F(WandbTest, AClientThatEndsEarlyGivesOneWarning) {
  UseProgram("echo first; echo \"No module named 'wandb'\" >&2; exit 3");
  EXPECT_THAT(Train("wandb", 3), IsOneWarning("status 3: No module named 'wandb' (see "));
  UseProgram("kill -9 $$");
  EXPECT_THAT(Train("wandb", 3), IsOneWarning("died of signal 9"));
  UseProgram("sleep 0.1");
  EXPECT_THAT(Train("wandb", 3), IsOneWarning("ended with"));
}

TEST_F(WandbTest, AClientThatClosesItsInputRaisesNoSignal) {
  UseProgram(R"(exec <&-; echo $$ > "$0.pid"; exec sleep 60)");
  const std::unique_ptr<Logger> logger = Open("wandb");
  ASSERT_TRUE(Soon([&] { return !Written("pid").empty(); }));
  EXPECT_TRUE(logger->Log(Step(1)).ok());
}

TEST_F(WandbTest, AClientThatStopsReadingGivesOneWarning) {
  UseProgram("exec sleep 60");
  EXPECT_THAT(Train("wandb", 200, std::string(100'000, 'k')), IsOneWarning("stopped reading"));
}

TEST_F(WandbTest, TheLastWaitIsBoundedAndLeavesNoProcess) {
  UseProgram(R"(sleep 60 & echo $! > "$0.pid"; wait)");
  Must(config_.Override("log.finish_seconds=0.1"));
  const std::unique_ptr<Logger> logger = Open("wandb");
  ASSERT_TRUE(Soon([&] { return !Written("pid").empty(); }));
  testing::internal::CaptureStderr();
  logger->Close();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), IsOneWarning("did not finish within 100ms"));
  EXPECT_TRUE(Soon([&] { return !IsRunning(); }));
}

TEST_F(WandbTest, TheClientDiesWithKeel) {
  UseProgram(R"(echo $$ > "$0.pid"; exec sleep 60)");
  const pid_t keel = fork();
  ASSERT_GE(keel, 0);
  if (keel == 0) {
    const std::unique_ptr<Logger> logger = Open("wandb");
    pause();
    _exit(0);
  }
  EXPECT_TRUE(Soon([&] { return !Written("pid").empty() && IsRunning(); }));
  kill(keel, SIGKILL);
  waitpid(keel, nullptr, 0);
  EXPECT_TRUE(Soon([&] { return !IsRunning(); }));
}

}  // namespace
}  // namespace keel
