#include "tools/cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <optional>
#include <string_view>
#include <thread>
#include <tuple>

#include "framework/runtime/launch/torchrun_process.h"

namespace keel {
namespace {

using Clock = std::chrono::steady_clock;

// The handler may run on any thread, and uses only these.
std::atomic<Clock::time_point> first_request;
std::atomic<bool> was_asked_twice = false;
std::atomic<bool> has_polled = false;
std::atomic<StopSignals::Role> own_role;

void Say(std::string_view line) {
  const int saved = errno;
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
  errno = saved;
}

[[noreturn]] void Leave(std::string_view line) {
  Say(line);
  _exit(1);
}

void OnSignal(int signal) {
  // `timeout` and similar tools signal a process and then its group. Two signals this close
  // together count as one request.
  constexpr std::chrono::milliseconds kDuplicateWindow(20);
  using enum StopSignals::Role;
  const StopSignals::Role role = own_role;
  if (role == kLocalRank && !has_polled) _exit(StopSignals::kEarlyExit);
  if (role == kOwnRank && !has_polled) Leave("keel: interrupted before the first step\n");
  Clock::time_point first;
  if (first_request.compare_exchange_strong(first, Clock::now())) {
    if (role == kTrainingLauncher || role == kOwnRank)
      Say("\nnote       finishing the step and saving; Ctrl-C now exits at once\n");
  } else if (signal == SIGINT && Clock::now() - first > kDuplicateWindow) {
    was_asked_twice = true;
    if (role == kOwnRank) Leave("keel: interrupted again; this step is not saved\n");
  }
}

}  // namespace

StopSignals::StopSignals(Role role) {
  own_role = role;
  struct sigaction note{};
  note.sa_handler = OnSignal;
  note.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    // The launcher passes each request on to its ranks as SIGUSR1.
    if (previous_[i].sa_handler != SIG_IGN || kSignals[i] == SIGUSR1)
      sigaction(kSignals[i], &note, nullptr);
  }
  LetThrough();
}

StopSignals::~StopSignals() {
  if (asked()) return;  // The process is exiting, and a repeated signal must not kill it early.
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

bool StopSignals::asked() { return first_request.load() != Clock::time_point(); }

bool StopSignals::insisted() { return was_asked_twice; }

bool StopSignals::Poll() {
  has_polled = true;
  return asked();
}

void StopSignals::HoldBack() { Mask(SIG_BLOCK); }

void StopSignals::LetThrough() { Mask(SIG_UNBLOCK); }

void StopSignals::Mask(int how) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : kSignals) sigaddset(&set, signal);
  pthread_sigmask(how, &set, nullptr);
}

// PR_SET_PDEATHSIG would not see past a wrapper script, so a thread polls instead.
void StopWhenTorchrunEnds() {
  const std::optional<TorchrunProcess> found = TorchrunProcess::Find();
  if (!found) return;
  std::thread([torchrun = *found] {
    while (!torchrun.HasEnded()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    Say("\nnote       torchrun has ended, so this job stops\n");
    kill(getpid(), SIGUSR1);
  }).detach();
}

}  // namespace keel
