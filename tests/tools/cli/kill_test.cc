// SIGKILL at random moments never changes what a run ends with.

#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#include "framework/core/base/random.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

constexpr int kSteps = 24;

class KillTest : public CommandTest, public testing::WithParamInterface<int> {
 protected:
  KillTest() {
    folder_.Write("rows.jsonl", RaggedRows(11, 3));
    folder_.Write("groups.jsonl", RaggedRollouts(11));
  }

  // The policy trainer has a state of its own, and its checkpoints fall within rounds.
  static std::string Train(int kind, std::string_view dir) {
    return absl::StrCat(
        "train job.toml run.dtype=float32 data.shuffle=true trainer.global_batch=3 ",
        "optimizer.schedule=cosine checkpoint.every=3 trainer.steps=", kSteps, " run.dir=", dir,
        kind == 0 ? " loss.name=dpo parallel.dp=2 parallel.zero=3 data.eval=rows.jsonl"
                  : " loss.name=grpo data.train=groups.jsonl parallel.tp=2 trainer.mini_batches=2 "
                    "trainer.inner_epochs=2");
  }

  bool IsSaving(std::string_view dir) const {
    std::error_code absent;
    for (fs::directory_iterator entry(CheckpointsOfRun(folder_ / dir), absent);
         entry != fs::directory_iterator(); entry.increment(absent)) {
      if (entry->path().extension() == ".partial") return true;
    }
    return false;
  }

  // Returns whether the kill left a checkpoint half written or half removed.
  bool KillAtRandom(int kind, const std::string& dir, const RandomStream& random) const {
    Command job(folder_.path(), Words(Train(kind, dir)));
    const auto lines = static_cast<int64_t>(random.Bits(0) % (kSteps + 1));
    const bool while_saving = random.Bits(1) % 2 == 0;
    const auto until = [&](const std::function<bool()>& condition) {
      EXPECT_TRUE(Eventually([&] { return condition() || !IsRunning(job.pid()); }));
    };
    std::vector<pid_t> processes;
    until([&] { return (processes = job.Children()).size() == 2; });
    processes.push_back(job.pid());
    until([&] { return LinesOf(dir) >= lines; });
    if (while_saving) until([&] { return IsSaving(dir); });
    std::this_thread::sleep_for(std::chrono::microseconds(random.Bits(2) % 4000));
    kill(processes[random.Bits(3) % processes.size()], SIGKILL);
    job.Wait();
    EXPECT_TRUE(Eventually([&] { return std::ranges::none_of(processes, IsRunning); }));
    return IsSaving(dir);
  }
};

TEST_P(KillTest, EachResumedRunEndsAsTheUnbrokenOne) {
  for (const int kind : {0, 1}) MustKeel(Train(kind, absl::StrCat("unbroken-", kind)));
  int while_saving = 0;
  for (int kill = 0; kill < GetParam(); ++kill) {
    const int kind = kill % 2;
    const std::string dir = absl::StrCat("killed-", kill);
    if (KillAtRandom(kind, dir, RandomStream(kill, "kill"))) ++while_saving;
    MustKeel(Train(kind, dir));
    EXPECT_TRUE(SameRuns(dir, absl::StrCat("unbroken-", kind))) << dir;
    EXPECT_FALSE(IsSaving(dir));
  }
  std::cout << while_saving << " of " << GetParam() << " kills fell within a checkpoint\n";
  EXPECT_GE(while_saving, GetParam() / 10);
}
INSTANTIATE_TEST_SUITE_P(Few, KillTest, testing::Values(4));
INSTANTIATE_TEST_SUITE_P(Exhaustive, KillTest, testing::Values(50));

}  // namespace
}  // namespace keel
