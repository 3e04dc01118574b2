#include "framework/runtime/launch/outside_launcher.h"

#include <unistd.h>

#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

// What a process finds if its environment is just `base` and `changes`, both as "A=1 B=2".
absl::StatusOr<std::string> Find(std::string_view base, std::string_view changes = "") {
  // Of two entries with one name, getenv finds the first.
  std::vector<std::string> entries =
      absl::StrSplit(absl::StrCat(changes, " ", base), ' ', absl::SkipEmpty());
  std::vector<char*> pointers(entries.size() + 1);
  for (size_t i = 0; i < entries.size(); ++i) pointers[i] = entries[i].data();
  const absl::Cleanup restore = [old = std::exchange(environ, pointers.data())] { environ = old; };

  KEEL_ASSIGN_OR_RETURN(const std::optional<OutsideLaunch> launch, FindOutsideLaunch());
  if (!launch) return "nothing";
  return absl::StrCat(launch->launcher, " ", launch->rank, "/", launch->ranks, " local ",
                      launch->local_rank, "/", launch->local_ranks, " at ", launch->host, ":",
                      launch->port, launch->launcher_hosts_store ? " hosted" : "");
}

constexpr std::string_view kTorchrun =
    "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 MASTER_ADDR=head MASTER_PORT=29500 "
    "TORCHELASTIC_USE_AGENT_STORE=True";

constexpr std::string_view kBatchScript =
    "ENVIRONMENT=BATCH SLURM_JOB_ID=1234 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0 "
    "SLURM_NTASKS=16 SLURM_TASKS_PER_NODE=4(x4) SLURM_JOB_NODELIST=gpu[01-04]";

// A step on three of the script's four nodes.
std::string Srun() {
  return absl::StrCat(
      "SLURM_STEP_ID=2 SLURM_PROCID=5 SLURM_LOCALID=1 SLURM_NODEID=2 SLURM_STEP_NUM_TASKS=7 "
      "SLURM_STEP_TASKS_PER_NODE=2(x2),3 SLURM_STEP_NODELIST=gpu[02-04] ",
      kBatchScript);
}

TEST(OutsideLauncherTest, NothingWithoutALauncherOrWithOneRank) {
  EXPECT_EQ(Must(Find("")), "nothing");
  EXPECT_EQ(Must(Find("MASTER_ADDR=head WORLD_SIZE=1")), "nothing");
  EXPECT_EQ(Must(Find("RANK=0 WORLD_SIZE=1")), "nothing");
  EXPECT_EQ(Must(Find(Srun(), "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1")), "nothing");
}

TEST(OutsideLauncherTest, Torchrun) {
  EXPECT_EQ(Must(Find(kTorchrun)), "torchrun 5/8 local 1/4 at head:29500 hosted");
  EXPECT_THAT(Must(Find(kTorchrun, "TORCHELASTIC_USE_AGENT_STORE=False")), EndsWith(":29500"));
  EXPECT_THAT(Must(Find(kTorchrun, "TORCHELASTIC_USE_AGENT_STORE=")), EndsWith(":29500"));
}

TEST(OutsideLauncherTest, TorchrunWithoutLocalVariables) {
  EXPECT_THAT(Must(Find(kTorchrun, "LOCAL_RANK= RANK=7")), HasSubstr("local 3/4"));
  EXPECT_THAT(Must(Find(kTorchrun, "LOCAL_WORLD_SIZE=")), HasSubstr("local 1/2"));
  EXPECT_THAT(Must(Find(kTorchrun, "LOCAL_RANK= LOCAL_WORLD_SIZE=")), HasSubstr("local 0/1"));
  EXPECT_THAT(Must(Find(kTorchrun, "LOCAL_RANK= LOCAL_WORLD_SIZE= MASTER_ADDR=127.0.0.1")),
              HasSubstr("local 5/8"));
}

TEST(OutsideLauncherTest, TorchrunWinsOverTheSrunThatStartedIt) {
  EXPECT_EQ(Must(Find(Srun(), kTorchrun)), "torchrun 5/8 local 1/4 at head:29500 hosted");
  EXPECT_EQ(Must(Find(Srun(), "RANK=0 WORLD_SIZE=1")), "nothing");
}

TEST(OutsideLauncherTest, SrunUsesTheStepAndNotTheJob) {
  // 1234 * 101 + 2 = 124,636.
  EXPECT_EQ(Must(Find(Srun())), "Slurm 5/7 local 1/3 at gpu02:24636");
  EXPECT_THAT(Must(Find(Srun(), "SLURM_STEP_ID=3")), EndsWith(":24637"));
  EXPECT_THAT(Must(Find(Srun(), "SLURM_JOB_ID=4294967295")), EndsWith(":26797"));
}

TEST(OutsideLauncherTest, SrunWithWhatAScriptExported) {
  EXPECT_EQ(Must(Find(Srun(), "WORLD_SIZE=16 MASTER_ADDR=head MASTER_PORT=1234")),
            "Slurm 5/7 local 1/3 at head:1234");
}

TEST(OutsideLauncherTest, SrunWithFewVariables) {
  constexpr std::string_view kFew = "SLURM_PROCID=4 SLURM_NTASKS=6 SLURM_NODELIST=n[1-2]";
  EXPECT_EQ(Must(Find(kFew)), "Slurm 4/6 local 0/1 at n1:20000");
  EXPECT_THAT(Must(Find(kFew, "SLURM_JOB_NODELIST=n7")), HasSubstr("local 4/6 at n7"));
  EXPECT_THAT(Must(Find(kFew, "SLURM_NTASKS_PER_NODE=3")), HasSubstr("local 1/3"));
  EXPECT_THAT(Must(Find(kFew, "SLURM_TASKS_PER_NODE=4,2")), HasSubstr("local 0/2"));
  EXPECT_THAT(Must(Find(kFew, "SLURM_TASKS_PER_NODE=4,2 SLURM_NODEID=0 SLURM_LOCALID=2")),
              HasSubstr("local 2/4"));
}

TEST(OutsideLauncherTest, SlurmsOwnStepsAreNotRanks) {
  EXPECT_EQ(Must(Find(kBatchScript)), "nothing");
  EXPECT_EQ(Must(Find(kBatchScript, "WORLD_SIZE=16")), "nothing");
  EXPECT_EQ(Must(Find("SLURM_JOB_ID=1 SLURM_NTASKS=4 WORLD_SIZE=4")), "nothing");
  for (const std::string id : {"4294967290", "4294967292", "-6"}) {
    EXPECT_EQ(Must(Find(kBatchScript, "ENVIRONMENT= SLURM_STEP_ID=" + id)), "nothing") << id;
  }
}

TEST(OutsideLauncherTest, NamesAMissingVariable) {
  for (const std::string name : {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"}) {
    EXPECT_THAT(Find(kTorchrun, name + "="), IsRefused("not " + name));
  }
  EXPECT_THAT(Find("SLURM_PROCID=0"), IsRefused("SLURM_STEP_NUM_TASKS or SLURM_NTASKS"));
  EXPECT_THAT(Find("SLURM_PROCID=0 SLURM_NTASKS=2"), IsRefused("SLURM_JOB_NODELIST"));
}

TEST(OutsideLauncherTest, NamesAMalformedVariable) {
  const auto names = [](const std::string& change) {
    return IsRefused(" " + change.substr(0, change.find('=')) + " is ");
  };
  for (const char* change :
       {"RANK=8", "RANK=-1", "RANK=1x", "WORLD_SIZE=0", "LOCAL_RANK=4", "LOCAL_WORLD_SIZE=9",
        "MASTER_PORT=0", "MASTER_PORT=65536", "TORCHELASTIC_USE_AGENT_STORE=maybe"}) {
    EXPECT_THAT(Find(kTorchrun, change), names(change));
  }
  for (const char* change :
       {"SLURM_PROCID=7", "SLURM_STEP_NUM_TASKS=many", "SLURM_LOCALID=3", "SLURM_NODEID=3",
        "SLURM_STEP_ID=x", "SLURM_JOB_ID=1.5", "SLURM_STEP_TASKS_PER_NODE=2(x3)",
        "SLURM_STEP_NODELIST=gpu[02", "MASTER_PORT=http"}) {
    EXPECT_THAT(Find(Srun(), change), names(change));
  }
}

}  // namespace
}  // namespace keel
