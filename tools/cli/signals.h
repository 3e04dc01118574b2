// The signals that ask a job to stop: SIGTERM, SIGINT, SIGHUP, and Slurm's warnings.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>

namespace keel {

// While one exists, those signals are only noted. One that was being ignored stays so, as under
// nohup.
class StopSignals {
 public:
  enum class Role : uint8_t {
    kLauncher,          // It watches asked() and insisted().
    kTrainingLauncher,  // The same, and it tells the user that the step will be saved.
    kLocalRank,         // Until the first Poll it exits at a request, with kEarlyExit.
    kOwnRank,           // Nothing watches over it: it also exits if Ctrl-C insists, and says so.
  };
  static constexpr int kEarlyExit = 4;

  explicit StopSignals(Role role);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static bool asked();
  // Whether Ctrl-C came after an earlier request.
  static bool insisted();
  // asked(), for a rank between steps. Before the first, there is nothing to save.
  static bool Poll();

  // Around a fork. The child's signals wait, through exec, until it makes one of these.
  static void HoldBack();
  static void LetThrough();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

  static void Mask(int how);

  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace keel
