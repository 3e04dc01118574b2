// The signals that ask a job to stop: SIGTERM, SIGINT, SIGHUP, and Slurm's warnings.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>

namespace keel {

// While an instance exists, these signals are recorded instead of killing the process. A signal
// that was being ignored stays ignored, as under nohup.
class StopSignals {
 public:
  // What this process is, which decides how it reacts to a signal.
  enum class Role : uint8_t {
    kLauncher,          // A launcher, which polls asked() and insisted().
    kTrainingLauncher,  // A launcher that also tells the user that the step will be saved.
    kLocalRank,         // A launcher's rank. Before the first Poll, it exits with kEarlyExit.
    kOwnRank,           // A rank with no Keel launcher. It exits itself if Ctrl-C follows a signal.
  };
  static constexpr int kEarlyExit = 4;

  explicit StopSignals(Role role);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  // Whether a stop signal has arrived.
  static bool asked();
  // Whether Ctrl-C came after an earlier request.
  static bool insisted();
  // Returns asked(). A rank calls this between steps. Until the first call there is nothing to
  // save, so a signal ends the rank at once.
  static bool Poll();

  // Call HoldBack before a fork, and LetThrough after it in the parent. The child's signals stay
  // blocked, even across exec, until it constructs a StopSignals.
  static void HoldBack();
  static void LetThrough();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

  static void Mask(int how);

  std::array<struct sigaction, kSignals.size()> previous_{};
};

// If torchrun started this process, sends this process a stop signal once torchrun has ended. A
// signal that torchrun does not handle, such as SIGUSR1, kills it and leaves its ranks running.
void StopWhenTorchrunEnds();

}  // namespace keel
