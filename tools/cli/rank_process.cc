#include "tools/cli/rank_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <tuple>

#include <ATen/Parallel.h>

#include "framework/core/base/bounded_probe.h"
#include "framework/core/base/machine.h"
#include "framework/runtime/launch/core_shares.h"
#include "tools/cli/commands.h"
#include "tools/cli/launcher.h"
#include "tools/cli/signals.h"
#include "tools/cli/tensor_memory.h"
#include "tools/cli/watchdog.h"

namespace keel {
namespace {

RankExit ExitOf(const absl::Status& status) {
  if (status.ok()) return RankExit::kDone;
  if (IsInputError(status)) return RankExit::kBadInput;
  return IsInterruption(status) ? RankExit::kInterrupted : RankExit::kFailed;
}

// Exits without running destructors: closing a connection can wait for ranks that will never
// answer.
[[noreturn]] void Exit(const fs::path& folder, int rank, const absl::Status& status) {
  if (!status.ok() && !WriteFile(ErrorFile(folder, rank), status.message()).ok()) {
    std::cerr << Printable(status.message()) << "\n";
  }
  std::cout.flush();
  std::_Exit(static_cast<int>(ExitOf(status)));
}

absl::Status RunLocalRank(const fs::path& folder, Task task, int index) {
  KEEL_ASSIGN_OR_RETURN(Config config, Config::Load(JobFile(folder)));
  config.ForgetFile();
  KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, PurposeOf(task)));
  Settings& settings = job.settings;
  KEEL_ASSIGN_OR_RETURN(const std::string token, ReadFile(OwnerFile(folder)));
  if (index == 0) job.owner = RunOwner(settings.run.dir, token);
  PrepareRankProcess(settings);
  const Rendezvous rendezvous = {folder, settings.parallel.timeout};
  Watchdog watchdog({.rendezvous = rendezvous,
                     .rank = index,
                     .ranks = settings.parallel.layout.ranks(),
                     .step_timeout = settings.run.step_timeout,
                     .device_is_busy = DeviceProbe(settings, index),
                     .end_process = std::bind_front(Exit, folder, index)});
  settings.parallel.backend = watchdog.Watch(settings.parallel.backend);
  const Descriptor step_file(
      open(StepFile(folder, index).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const auto on_step = [&](int64_t step) {
    watchdog.EnterStep(step);
    const std::string digits = absl::StrCat(step);
    std::ignore = pwrite(step_file.get(), digits.data(), digits.size(), 0);
  };
  Rank rank(index, rendezvous, {on_step, StopSignals::Poll});
  watchdog.End(rank.Run(task, job));
}

}  // namespace

int ThreadsPerRank(const Settings& settings) {
  const RunSettings& run = settings.run;
  if (run.threads > 0) return run.threads;
  if (const std::optional<int> asked = ThreadsInEnvironment()) return *asked;
  return run.own_cores > 0 ? run.own_cores : std::max(AvailableCores() / run.ranks_on_host, 1);
}

std::function<bool()> DeviceProbe(const Settings& settings, int index_on_host) {
  // The driver may block while the rank's own thread waits for the device, so no answer means busy.
  return TrueIfUnanswered([kind = settings.engine.device_kind,
                           index_on_host] { return kind->IsBusy(index_on_host % kind->Count()); },
                          std::chrono::milliseconds(500));
}

void PrepareRankProcess(const Settings& settings) {
  at::set_num_threads(ThreadsPerRank(settings));
  UseArenaForTensors();
}

void RankCommand(const fs::path& folder, int task, int index) {
  prctl(PR_SET_NAME, "keel");  // Otherwise ps would show "exe", from /proc/self/exe.
  setenv("HF_HUB_OFFLINE", "1", /*overwrite=*/1);  // The launcher has fetched all that is needed.
  const StopSignals signals(StopSignals::Role::kLocalRank);
  Exit(folder, index,
       Guarded([&] { return RunLocalRank(folder, static_cast<Task>(task), index); }));
}

}  // namespace keel
