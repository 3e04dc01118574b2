#include "tools/cli/cluster_rank.h"

#include <cstdlib>
#include <iostream>

#include "framework/core/base/build_id.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/job_identity.h"
#include "tools/cli/banner.h"
#include "tools/cli/cluster_cores.h"
#include "tools/cli/cluster_devices.h"
#include "tools/cli/commands.h"
#include "tools/cli/handshake.h"
#include "tools/cli/launcher.h"
#include "tools/cli/signals.h"
#include "tools/cli/train.h"
#include "tools/cli/watchdog.h"

namespace keel {
namespace {

// Unless the config sets parallel.dp, sets it to the launcher's rank count divided by the product
// of the other axes.
absl::StatusOr<Settings> FitLayout(Config& config, const OutsideLaunch& launch) {
  Config read = config;
  const bool has_dp = read.Section("parallel").Has("dp");
  KEEL_ASSIGN_OR_RETURN(Settings settings, Settings::Read(read));
  const Layout& layout = settings.parallel.layout;
  if (layout.ranks() == launch.ranks) return settings;
  if (has_dp || launch.ranks % layout.ranks() != 0) {
    return InputError(launch.launcher, " started ", launch.ranks, " ranks, and the layout (",
                      layout.ToString(), ") needs ", has_dp ? "" : "a multiple of ", layout.ranks(),
                      has_dp ? "; without parallel.dp, dp is what the other axes leave over" : "");
  }
  KEEL_RETURN_IF_ERROR(
      config.Override(absl::StrCat("parallel.dp=", launch.ranks / layout.ranks())));
  return FitLayout(config, launch);
}

// An outside launcher's ranks may be on several hosts, so they cannot use the shared-memory back
// end.
absl::Status FitBackend(Config& config, const ParallelSettings& parallel,
                        const OutsideLaunch& launch) {
  if (parallel.backend_name != kLocalBackend) return absl::OkStatus();
  if (parallel.backend_is_auto) return config.Override("parallel.backend=gloo");
  return InputError("parallel.backend = ", kLocalBackend, " is for ranks that Keel starts, and ",
                    launch.launcher, " started these; use auto or gloo");
}

// These must outlive the rank's work: the watchdog may still need the connections open, and the run
// folder stays locked until the process ends.
struct Held {
  std::optional<RunLock> lock;
  std::optional<Rank> rank;
};

absl::Status Participate(Task task, Config& config, const Settings& read,
                         const OutsideLaunch& launch, const Handshake& handshake,
                         Watchdog& watchdog, Held& held) {
  const auto together = [&](const std::function<absl::Status()>& check) {
    absl::Status status;
    watchdog.WaitForOthers([&] { status = check(); });
    return status;
  };
  const Identity build = {
      {"the build", absl::StrCat(Version(), " ", BuildId())},
      {"the command",
       task == Task::kTrain ? "train" : (task == Task::kGenerate ? "generate" : "eval")}};
  KEEL_RETURN_IF_ERROR(together([&] { return handshake.CheckSameAsFirst("program", build); }));
  KEEL_RETURN_IF_ERROR(together([&] { return AgreeOnDevices(read, launch, handshake, config); }));
  KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, PurposeOf(task)));
  KEEL_ASSIGN_OR_RETURN(const Identity common, CommonGroundOf(job));
  KEEL_RETURN_IF_ERROR(together([&] { return handshake.CheckSameAsFirst("job", common); }));

  Settings& settings = job.settings;
  settings.run.ranks_on_host = launch.local_ranks;
  watchdog.WaitForOthers([&] { settings.run.own_cores = AgreeOnCores(launch, handshake); });
  if (settings.run.max_restarts > 0)
    job.notes.push_back("run.max_restarts is for local jobs; " + launch.launcher +
                        " restarts this one");
  if (task == Task::kTrain) {
    if (launch.rank == 0) {
      KEEL_ASSIGN_OR_RETURN(held.lock, LockRunFolder(job));
    }
    KEEL_RETURN_IF_ERROR(together([&] { return handshake.CheckShared(settings.run.dir); }));
  }
  if (launch.rank == 0) PrintBanner(job, PurposeOf(task));
  PrepareRankProcess(settings);
  settings.parallel.backend = watchdog.Watch(settings.parallel.backend);
  const RankHooks hooks = {std::bind_front(&Watchdog::EnterStep, &watchdog), StopSignals::Poll};
  absl::Status status =
      held.rank.emplace(launch.rank, handshake.rendezvous(), hooks, launch.local_rank)
          .Run(task, job);
  if (task == Task::kTrain && launch.rank == 0) {
    KEEL_RETURN_IF_ERROR(job.owner.Check());
    Handshake::RemoveProbe(settings.run.dir);
    // The process ends without destructors. After a failure, other ranks may still be writing.
    if (status.ok() || IsInterruption(status)) job.owner.Release();
    if (status.ok()) PrintWhereTheModelIs(job);
  }
  return status;
}

}  // namespace

absl::Status RunClusterRank(Task task, Config config, const OutsideLaunch& launch) {
  KEEL_ASSIGN_OR_RETURN(const Settings settings, FitLayout(config, launch));
  KEEL_RETURN_IF_ERROR(FitBackend(config, settings.parallel, launch));
  KEEL_ASSIGN_OR_RETURN(const Handshake handshake,
                        Handshake::Join(launch, settings.parallel.timeout));
  const StopSignals signals(StopSignals::Role::kOwnRank);
  Watchdog watchdog({.rendezvous = handshake.rendezvous(),
                     .rank = launch.rank,
                     .ranks = launch.ranks,
                     .step_timeout = settings.run.step_timeout,
                     .hosts_store = handshake.hosts_store(),
                     .device_is_busy = DeviceProbe(settings, launch.local_rank),
                     .end_process = [](const absl::Status& status) {
                       std::cout.flush();
                       std::_Exit(Conclude(status));
                     }});
  Held held;
  watchdog.End(Guarded(
      [&] { return Participate(task, config, settings, launch, handshake, watchdog, held); }));
}

}  // namespace keel
