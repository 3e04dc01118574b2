// Ranks that an outside launcher starts, here with Slurm's and torchrun's variables on loopback.

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <tuple>

#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::HasSubstr;

std::string FreePort() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  KEEL_CHECK(bind(probe.get(), generic, size) == 0 &&
             getsockname(probe.get(), generic, &size) == 0);
  return absl::StrCat(ntohs(address.sin_port));
}

template <typename... Pieces>
auto Ends(int status, const Pieces&... pieces) {
  return AllOf(Field(&Finished::status, status),
               Field(&Finished::err, AllOf(HasSubstr(""), HasSubstr(pieces)...)));
}

class ClusterTest : public CommandTest {
 protected:
  // One command for each rank. `absent` more ranks are announced, and never come.
  void Start(const std::vector<std::string>& commands, bool slurm = true, int absent = 0) {
    const ScopedVariable port("MASTER_PORT", FreePort());
    const ScopedVariable size(slurm ? "SLURM_NTASKS" : "WORLD_SIZE",
                              absl::StrCat(commands.size() + absent));
    const ScopedVariable host(slurm ? "SLURM_JOB_NODELIST" : "MASTER_ADDR",
                              slurm ? "127.0.0.[1]" : "localhost");
    ranks_.clear();
    for (const std::string& command : commands) {
      const ScopedVariable rank(slurm ? "SLURM_PROCID" : "RANK", absl::StrCat(ranks_.size()));
      ranks_.emplace_back(folder_.path(), Words(command));
    }
  }

  std::vector<Finished> Wait() {
    std::vector<Finished> finished;
    finished.reserve(ranks_.size());
    for (Command& rank : ranks_) finished.push_back(rank.Wait());
    return finished;
  }

  std::vector<Finished> Run(const std::vector<std::string>& commands, bool slurm = true) {
    Start(commands, slurm);
    return Wait();
  }

  // Plays torchrun in a forked process: starts the ranks, lists their ids in the file "pids", and
  // waits to be killed.
  [[noreturn]] void ActAsTorchrun(const std::vector<std::string>& commands) {
    setenv("TORCHELASTIC_RUN_ID", "none", 1);
    setenv("TMPDIR", folder_.path().c_str(), 1);
    std::ignore = std::signal(SIGUSR1, SIG_DFL);
    Start(commands, /*slurm=*/false);
    std::string pids;
    for (const Command& rank : ranks_) absl::StrAppend(&pids, rank.pid(), " ");
    folder_.Write("pids", pids);
    while (true) pause();
  }

  const std::string job_ =
      "train job.toml trainer.steps=4 trainer.global_batch=3 optimizer.eps=1e-4 ";
  std::deque<Command> ranks_;
};

TEST_F(ClusterTest, DpIsWhatTheWorldLeavesOverAndTheNumbersAreThoseOfOneRank) {
  const std::vector<Finished> ranks = Run(std::vector(4, job_ + "parallel.sp=2"), /*slurm=*/false);
  EXPECT_THAT(ranks, Each(Ends(0)));
  EXPECT_THAT(ranks[0].out, HasSubstr("dp=2,sp=2: 4 ranks"));
  EXPECT_EQ(ranks[1].out, "");
  MustKeel(job_ + "run.dir=one");
  EXPECT_TRUE(WithinTheBound(MetricsOf("runs/job"), MetricsOf("one")));

  const auto evaluated = Run(std::vector(2, std::string("eval job.toml data.eval=rows.jsonl")));
  EXPECT_THAT(evaluated, Each(Ends(0)));
  EXPECT_THAT(evaluated[0].out, HasSubstr("eval/loss"));
}

TEST_F(ClusterTest, AWarningToOneRankStopsAllAndTheSameCommandResumes) {
  const std::vector commands(2, job_ + Faulty("pause", 1, 2));
  Start(commands);
  ASSERT_TRUE(Eventually([&] { return Exists(folder_ / "runs/job/fault"); }));
  kill(ranks_[1].pid(), SIGUSR1);
  folder_.Write("runs/job/go", "");
  EXPECT_THAT(Wait(), Each(Ends(1, "interrupted after step 2")));
  EXPECT_THAT(Run(commands), Each(Ends(0)));
  MustKeel(job_ + "run.dir=local parallel.dp=2");
  EXPECT_TRUE(SameRuns("runs/job", "local"));
}

TEST_F(ClusterTest, RanksThatLoseTorchrunSaveAndStop) {
  const pid_t torchrun = fork();
  ASSERT_GE(torchrun, 0);
  if (torchrun == 0) ActAsTorchrun(std::vector(2, job_ + "trainer.steps=1000000000 log.to=jsonl"));
  EXPECT_TRUE(Eventually([&] { return Exists(folder_ / "pids") && LinesOf("runs/job") > 0; }));
  std::vector<pid_t> pids(2);
  std::ifstream(folder_ / "pids") >> pids[0] >> pids[1];
  kill(torchrun, SIGUSR1);
  EXPECT_TRUE(Eventually([&] { return std::ranges::none_of(pids, IsRunning); }));
  for (const pid_t pid : pids) {
    if (IsRunning(pid)) kill(pid, SIGKILL);
  }
  waitpid(torchrun, nullptr, 0);
  EXPECT_THAT(ListCheckpoints(folder_ / "runs/job"), testing::ElementsAre(LinesOf("runs/job")));
}

TEST_F(ClusterTest, RanksThatDifferAreRefusedOnAll) {
  folder_.Write("other.jsonl", RaggedRows(8, 2));
  for (const auto& [change, message] :
       {std::pair{"optimizer.lr=0.5", "optimizer.lr is 0.01 on rank 0, and 0.5 on rank 1"},
        {"data.train=other.jsonl", "data.train is 8 examples"},
        {"parallel.sp=2", "parallel.dp is 2 on rank 0, and 1 on rank 1"},
        {"data.train=absent.jsonl", "absent.jsonl"},
        {"run.dir=elsewhere", "the ranks do not share run.dir: rank 1"}}) {
    EXPECT_THAT(Run({job_, job_ + change}), Each(Ends(2, message))) << change;
    EXPECT_EQ(LinesOf("runs/job"), 0);
  }
  EXPECT_THAT(Run({job_, "eval job.toml"}), Each(Ends(2, "differ in their program")));
  EXPECT_THAT(Run(std::vector(2, job_ + "parallel.dp=3")), Each(Ends(2, "Slurm started 2 ranks")));
}

TEST_F(ClusterTest, RanksMayNotShareAGpuAndSizeTheirBatchesByTheSmallest) {
  const auto on_gpus = [&](const char* gpus, const std::string& settings) {
    const ScopedVariable which("TEST_GPUS", gpus);
    return Run(
        std::vector(3, job_ + "run.device=one_visible_gpu " + settings + Faulty("hang", 0, 9)));
  };
  EXPECT_THAT(
      on_gpus("848", ""),
      Each(Ends(2, "more ranks on a host than it has GPUs: ranks 0 and 2 would share one")));
  for (const auto& [gpus, settings, memory] :
       {std::tuple{"869", "run.dir=own", "for 60.0 GiB"},
        {"868", "run.dir=shared parallel.backend=gloo", "for 40.0 GiB"}}) {
    const std::vector<Finished> ranks = on_gpus(gpus, settings);
    EXPECT_THAT(ranks, Each(Ends(0)));
    EXPECT_THAT(ranks[0].out, HasSubstr(memory));
  }
}

TEST_F(ClusterTest, TheyTalkThroughGlooAndLocalRanksThroughSharedMemory) {
  EXPECT_THAT(Run({job_, job_})[0].out, HasSubstr("over gloo"));
  EXPECT_THAT(Keel(job_ + "run.dir=local parallel.dp=2").out, HasSubstr("over shared_memory"));
  EXPECT_THAT(Run(std::vector(2, job_ + "run.dir=b parallel.backend=shared_memory")),
              Each(Ends(2, "is for ranks that Keel starts", "use auto or gloo")));
}

TEST_F(ClusterTest, TheSameDataUnderAnotherNameIsNoDifference) {
  fs::copy(folder_ / "rows.jsonl", folder_ / "copy.jsonl");
  EXPECT_THAT(Run({job_, job_ + "data.train=copy.jsonl run.cache_dir=own"}), Each(Ends(0)));
}

TEST_F(ClusterTest, TheOthersNameARankThatDiesOrHangs) {
  std::vector<Finished> ranks = Run(std::vector(3, job_ + Faulty("die", 2, 3)));
  ranks.pop_back();
  EXPECT_THAT(ranks, Each(Ends(1, "keel: rank 2 stopped answering in step 3")));

  EXPECT_THAT(
      Run(std::vector(2, job_ + "run.dir=b parallel.timeout_seconds=8" + Faulty("hang", 1, 2))),
      Each(Ends(1, "keel: rank 1 hung in step 2")));
  EXPECT_THAT(Run(std::vector(2, job_ + "run.dir=c" + Faulty("die", 0, 2)))[1],
              Ends(1, "rank 1 lost the other ranks in step 2", "rank 0 is down"));
}

TEST_F(ClusterTest, ARankThatNeverComesIsNamed) {
  Start({job_ + "parallel.timeout_seconds=1"}, /*slurm=*/true, /*absent=*/2);
  EXPECT_THAT(Wait(), Each(Ends(1, "ranks 1 and 2 did not come")));
}

TEST_F(ClusterTest, ALocalLauncherIgnoresTheVariables) {
  Start({job_ + "run.launcher=local"}, /*slurm=*/true, /*absent=*/1);
  EXPECT_THAT(Wait(), Each(Ends(0)));
}

}  // namespace
}  // namespace keel
