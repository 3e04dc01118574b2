// Starts a job's ranks as processes on this machine, and sees all of them end.
#pragma once

#include <array>
#include <csignal>

#include "framework/job/rank.h"

namespace keel {

// A Launcher. When one rank fails the others are killed; so are all if this process dies.
absl::Status LaunchLocalRanks(Task task, const Job& job);

int ThreadsPerRank(const Settings& settings);

// Sets up the threads and the allocator of a process that will be a rank.
void PrepareRankProcess(const Settings& settings);

// While one exists, Ctrl-C and its kin make the launcher stop its ranks and return, so that
// scratch folders are removed.
class DeferInterrupts {
 public:
  DeferInterrupts();
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;
  ~DeferInterrupts();

  // An error if a signal has come.
  static absl::Status Check();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace keel
