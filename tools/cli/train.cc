#include "tools/cli/train.h"

#include <iostream>

#include "framework/core/base/machine.h"
#include "framework/core/base/status_line.h"
#include "framework/runtime/job/job_identity.h"
#include "framework/runtime/job/memory.h"
#include "tools/cli/banner.h"
#include "tools/cli/launcher.h"
#include "tools/cli/signals.h"

namespace keel {
namespace {

// A single rank runs in this process, unless a parent process is needed: to restart the rank, to
// enforce a step time-out, or to explain that the system killed it for lack of memory.
bool NeedsLauncher(const Job& job) {
  const Settings& settings = job.settings;
  return settings.parallel.layout.ranks() > 1 || settings.run.max_restarts > 0 ||
         settings.run.step_timeout.count() > 0 ||
         MemoryNeeded(job, settings) > 0.7 * static_cast<double>(AvailableMemoryBytes());
}

absl::Status TrainInThisProcess(Job& job) {
  const StopSignals signals(StopSignals::Role::kOwnRank);
  PrepareRankProcess(job.settings);
  return Rank(0, {}, {.asked_to_stop = StopSignals::Poll}).Run(Task::kTrain, job);
}

absl::Status TrainWithRestarts(const Job& job) {
  KEEL_RETURN_IF_ERROR(IdentityOf(job).status());  // Caches the digests for the ranks.
  const StopSignals signals(StopSignals::Role::kTrainingLauncher);
  const int most = job.settings.run.max_restarts;
  for (int restarts = 0;; ++restarts) {
    absl::Status status = LaunchLocalRanks(Task::kTrain, job);
    if (status.ok() || IsInputError(status) || IsInterruption(status) || StopSignals::asked() ||
        restarts == most || !job.owner.Check().ok()) {
      return status;
    }
    std::cerr << Labelled("warning", status.message()) << "\n"
              << Labelled("note", absl::StrCat("restart ", restarts + 1, " of ", most)) << "\n";
  }
}

}  // namespace

absl::Status TrainLocally(Job& job) {
  KEEL_RETURN_IF_ERROR(CheckHostFitsRanks(job.settings));
  KEEL_ASSIGN_OR_RETURN(const RunLock lock, LockRunFolder(job));
  PrintBanner(job, Purpose::kTrain);
  const absl::Status trained =
      NeedsLauncher(job) ? TrainWithRestarts(job) : TrainInThisProcess(job);
  // If the folder is lost, that explains a failure, and a model that is there is not this job's.
  KEEL_RETURN_IF_ERROR(job.owner.Check());
  KEEL_RETURN_IF_ERROR(trained);
  PrintWhereTheModelIs(job);
  return absl::OkStatus();
}

absl::StatusOr<RunLock> LockRunFolder(Job& job) {
  KEEL_ASSIGN_OR_RETURN(RunLock lock, RunLock::Take(job.settings.run.dir));
  job.owner = lock.owner();
  if (!lock.is_enforced())
    job.notes.emplace_back(
        "this file system has no locks, so a second job in run.dir would stop this one");
  return lock;
}

void PrintWhereTheModelIs(const Job& job) {
  std::cout << (job.model.adapter() != nullptr ? "The final adapter is in "
                                               : "The final weights are in ")
            << Printable(ModelFolderOfRun(job.settings.run.dir).string()) << "\n"
            << std::flush;
  std::cout.clear();  // The result is the run folder, so a failed console write is no error.
}

}  // namespace keel
