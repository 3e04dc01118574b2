#include "tools/cli/rank_process.h"

#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <ATen/Parallel.h>
#include <absl/strings/numbers.h>

#include "framework/base/machine.h"
#include "tools/cli/commands.h"
#include "tools/cli/launcher.h"
#include "tools/cli/tensor_memory.h"

namespace keel {
namespace {

RankExit ExitOf(const absl::Status& status) {
  if (status.ok()) return RankExit::kDone;
  if (IsInputError(status)) return RankExit::kBadInput;
  return IsKnockOn(status) ? RankExit::kKnockOn : RankExit::kFailed;
}

}  // namespace

int ThreadsPerRank(const Settings& settings) {
  int threads = settings.run.threads;
  if (threads > 0) return threads;
  const char* asked = std::getenv("OMP_NUM_THREADS");
  if (asked != nullptr && absl::SimpleAtoi(asked, &threads) && threads > 0) return threads;
  return std::max(AvailableCores() / settings.parallel.layout.ranks(), 1);
}

void PrepareRankProcess(const Settings& settings) {
  at::set_num_threads(ThreadsPerRank(settings));
  UseArenaForTensors();
}

void RankCommand(const fs::path& folder, int task, int index) {
  prctl(PR_SET_NAME, "keel");  // Or ps would show "exe", the link that it was started by.
  setenv("HF_HUB_OFFLINE", "1", /*overwrite=*/1);  // The launcher has fetched all that is needed.
  Rank rank(index, folder);
  const absl::Status status = Guarded([&]() -> absl::Status {
    KEEL_ASSIGN_OR_RETURN(const Config config, Config::Load(JobFile(folder)));
    KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, PurposeOf(static_cast<Task>(task))));
    PrepareRankProcess(job.settings);
    return rank.Run(static_cast<Task>(task), job);
  });
  if (!status.ok() && !WriteFile(ErrorFile(folder, index), status.message()).ok()) {
    std::cerr << status.message() << "\n";
  }
  std::cout.flush();
  // Without destructors: closing a connection can wait for ranks that will never answer.
  std::_Exit(static_cast<int>(ExitOf(status)));
}

}  // namespace keel
