#include "tools/cli/rank_process.h"

#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <ATen/Parallel.h>
#include <absl/strings/numbers.h>

#include "framework/base/machine.h"
#include "tools/cli/commands.h"
#include "tools/cli/launcher.h"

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
  // By default each large tensor is mapped afresh, and every page of it faults. Keep freed memory.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void RankCommand(const fs::path& folder, int task, int index) {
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
