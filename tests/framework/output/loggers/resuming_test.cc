#include <cmath>
#include <random>
#include <set>

#include <absl/time/clock.h>

#include "framework/core/base/range.h"
#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"
#include "framework/output/loggers/event_file.h"
#include "framework/output/loggers/logger.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Metrics Line(const std::vector<Metrics::Entry>& entries) {
  Metrics metrics;
  for (const auto& [key, value] : entries) metrics.Set(key, value);
  return metrics;
}

class ResumedLoggerTest : public testing::Test {
 protected:
  std::unique_ptr<Logger> Open(std::string_view name, int64_t first_step, int64_t steps = 1000) {
    std::unique_ptr<Logger> logger = Must(Registry<Logger>::Make(name, config_.Section("log")));
    Must(logger->Open({run_, steps, first_step}));
    return logger;
  }

  // Each step has a key such as "<a7>", for the mark "a".
  void Train(std::string_view name, Range steps, std::string_view mark) {
    const std::unique_ptr<Logger> logger = Open(name, steps.begin);
    for (const int64_t step : Indices(steps)) {
      Must(logger->Log(Line({{"step", step}, {absl::StrCat("<", mark, step, ">"), 0}})));
    }
    Must(logger->Sync());
    logger->Close();
  }

  std::set<fs::path> EventFiles() const {
    return {fs::directory_iterator(run_ / "tensorboard"), {}};
  }

  // Those of `keys` that the event files hold, in the order in which TensorBoard reads them.
  std::vector<std::string> EventsAmong(const std::vector<std::string>& keys) const {
    std::vector<std::string> found;
    for (const fs::path& file : EventFiles()) {
      const std::string bytes = Must(ReadFile(file));
      for (const std::string& key : keys) {
        if (bytes.find("<" + key + ">") != std::string::npos) found.push_back(key);
      }
    }
    return found;
  }

  TestFolder folder_;
  fs::path run_ = folder_.Write("run/config.toml", "").parent_path();
  Config config_;
};

TEST_F(ResumedLoggerTest, JsonlAppendsOnlyWhenResuming) {
  Train("jsonl", {1, 3}, "a");
  Train("jsonl", {1, 2}, "b");
  Train("jsonl", {2, 3}, "c");
  EXPECT_EQ(Must(ReadFile(run_ / kMetricsFile)),
            "{\"step\": 1, \"<b1>\": 0}\n{\"step\": 2, \"<c2>\": 0}\n");
}

TEST_F(ResumedLoggerTest, TensorBoardHasEachStepOnceAndInOrder) {
  const std::vector<std::string> keys = {"a127", "a128", "a129", "b129", "b130", "c128", "c129"};
  Train("tensorboard", {1, 130}, "a");
  Train("tensorboard", {129, 131}, "b");
  EXPECT_THAT(EventsAmong(keys), ElementsAre("a127", "a128", "b129", "b130"));
  Train("tensorboard", {128, 130}, "c");
  EXPECT_THAT(EventsAmong(keys), ElementsAre("a127", "c128", "c129"));
  EXPECT_EQ(EventFiles().size(), 3);
}

TEST_F(ResumedLoggerTest, TensorBoardFollowsAFileFromAClockThatIsAheadAndLeavesOthersAlone) {
  const std::string whole = OpeningRecords(0, 1) + StepRecord(0, Line({{"step", 1}}));
  const fs::path own =
      folder_.Write("run/tensorboard/events.out.tfevents.9000000000.keel", whole + "torn");
  const fs::path other = folder_.Write("run/tensorboard/events.out.tfevents.1.host", "other");
  Train("tensorboard", {2, 3}, "a");
  EXPECT_THAT(EventFiles(),
              ElementsAre(other, own, run_ / "tensorboard/events.out.tfevents.9000000001.keel"));
  EXPECT_EQ(Must(ReadFile(own)), whole);
  EXPECT_EQ(Must(ReadFile(other)), "other");
}

TEST(EventFileTest, TheStartOfAResumedRunBearsItsStep) {
  // Field 2 is 300, and field 7 is a SessionLog whose status is START.
  EXPECT_THAT(OpeningRecords(0, 300), HasSubstr("\x10\xac\x02\x3a\x02\x08\x01"));
}

TEST(EventFileTest, OnlyWholeRecordsOfEarlierStepsAreKept) {
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed)
  std::string file = OpeningRecords(1.5, 1);
  std::vector<size_t> starts;
  for (int power = 0; power < 40; ++power) {
    starts.push_back(file.size());
    file += StepRecord(
        2.5, Line({{"step", std::ldexp(1, power)}, {std::string(random() % 200, 'k'), 1}}));
    EXPECT_EQ(BytesBeforeStep(file, int64_t{1} << power), starts.back());
    EXPECT_EQ(BytesBeforeStep(file, (int64_t{1} << power) + 1), file.size());
  }
  for (int trial = 0; trial < 300; ++trial) {
    const size_t at = starts.front() + random() % (file.size() - starts.front());
    const size_t whole = *(std::ranges::upper_bound(starts, at) - 1);
    EXPECT_EQ(BytesBeforeStep(file.substr(0, at), INT64_MAX), whole);
    std::string damaged = file;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << random() % 8));
    EXPECT_EQ(BytesBeforeStep(damaged, INT64_MAX), whole);
  }
}

TEST_F(ResumedLoggerTest, TheTimeLeftComesFromTheStepsSinceResuming) {
  testing::internal::CaptureStdout();
  const std::unique_ptr<Logger> logger = Open("console", 500'000, 1'000'000);
  absl::SleepFor(absl::Milliseconds(10));  // At this pace, over an hour.
  Must(logger->Log(
      Line({{"step", 500'000}, {"loss", 2}, {"skipped", 0}, {"perf/tokens_per_second", 9}})));
  EXPECT_THAT(
      testing::internal::GetCapturedStdout(),
      testing::MatchesRegex("step  500000/1000000  loss 2.0000  9 tokens/s  [0-9]+:..:.. left\n"));
}

TEST_F(ResumedLoggerTest, TheConsoleSaysThatAStepWasSkipped) {
  testing::internal::CaptureStdout();
  Must(Open("console", 3, 3)
           ->Log(Line({{"step", 3},
                       {"loss", -NAN},
                       {"sft", NAN},
                       {"grad_norm", HUGE_VAL},
                       {"skipped", 1},
                       {"perf/tokens_per_second", 9}})));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "step 3/3  skipped  loss nan  grad_norm inf  9 tokens/s  0:00 left\n");
}

}  // namespace
}  // namespace keel
