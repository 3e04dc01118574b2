// A job's processes end together, and listen only on loopback.

#include <csignal>
#include <fstream>
#include <set>

#include <absl/strings/str_split.h>

#include "tests/support/host/command.h"

namespace keel {
namespace {

using testing::HasSubstr;

// The local addresses of the process's listening TCP sockets, as the kernel spells them.
std::set<std::string> ListeningAddresses(pid_t pid) {
  std::set<std::string> files;
  for (const auto& file : fs::directory_iterator(absl::StrCat("/proc/", pid, "/fd"))) {
    std::error_code closed;
    files.insert(fs::read_symlink(file, closed));
  }
  std::set<std::string> addresses;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream lines(table);
    for (std::string line; std::getline(lines, line);) {
      const std::vector<std::string> fields = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (fields[3] == "0A" && files.contains("socket:[" + fields[9] + "]")) {
        addresses.insert(fields[1].substr(0, fields[1].find(':')));
      }
    }
  }
  return addresses;
}

// A job of three ranks that would run for ever, in mid-training.
class LauncherTest : public CommandTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(Eventually(
        [&] { return !ReadFile(folder_ / "runs/job/metrics.jsonl").value_or("").empty(); }));
    ranks_ = job_.Children();
    ASSERT_EQ(ranks_.size(), 3);
  }

  bool AllRanksEnd() const {
    return Eventually([&] { return std::ranges::none_of(ranks_, IsRunning); });
  }

  Command job_{folder_.path(), Words("train job.toml parallel.sp=3 trainer.steps=1000000000 "
                                     "parallel.timeout_seconds=3600 log.to=jsonl")};
  std::vector<pid_t> ranks_;
};

// How many System V segments there are that these processes made.
int SegmentsOf(const std::vector<pid_t>& makers) {
  std::ifstream lines("/proc/sysvipc/shm");
  int count = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, ' ', absl::SkipEmpty());
    for (const pid_t maker : makers) count += fields.at(4) == absl::StrCat(maker) ? 1 : 0;
  }
  return count;
}

TEST_F(LauncherTest, NothingIsListenedOnAndWithGlooOnlyLoopback) {
  EXPECT_THAT(ListeningAddresses(job_.pid()), testing::IsEmpty());
  for (const pid_t rank : ranks_) EXPECT_THAT(ListeningAddresses(rank), testing::IsEmpty());

  const Command gloo(folder_.path(),
                     Words("train job.toml parallel.dp=2 parallel.backend=gloo run.dir=gloo "
                           "trainer.steps=1000000000 log.to=jsonl"));
  ASSERT_TRUE(Eventually([&] { return LinesOf("gloo") > 0; }));
  ASSERT_EQ(gloo.Children().size(), 2);
  for (const pid_t rank : gloo.Children())
    EXPECT_THAT(ListeningAddresses(rank), testing::ElementsAre("0100007F"));
}

TEST_F(LauncherTest, KilledRanksLeaveNoSharedMemory) {
  EXPECT_GT(SegmentsOf(ranks_), 0);
  for (const pid_t rank : ranks_) kill(rank, SIGKILL);
  EXPECT_TRUE(Eventually([&] { return SegmentsOf(ranks_) == 0; }));
}

TEST_F(LauncherTest, WhenARankDiesAllStopAndItIsNamed) {
  const std::string arguments = Must(ReadFile(absl::StrCat("/proc/", ranks_[1], "/cmdline")));
  const std::string rank = arguments.substr(arguments.size() - 2, 1);
  kill(ranks_[0], SIGSTOP);  // Even a rank that will never notice.
  kill(ranks_[1], SIGKILL);
  ASSERT_TRUE(AllRanksEnd());
  const Finished finished = job_.Wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err,
              testing::StartsWith("keel: rank " + rank + " died of signal 9 (Killed) in step "));
  EXPECT_THAT(finished.err, HasSubstr("lower trainer.micro_batch_tokens"));
  EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
}

TEST_F(LauncherTest, AnInterruptLeavesNothingBehind) {
  kill(job_.pid(), SIGINT);
  ASSERT_TRUE(AllRanksEnd());
  const Finished finished = job_.Wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("interrupted"));
  EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
}

TEST_F(LauncherTest, KillingTheLauncherKillsItsRanks) {
  kill(job_.pid(), SIGKILL);
  EXPECT_TRUE(AllRanksEnd());
}

}  // namespace
}  // namespace keel
