#include "tools/cli/watchdog.h"

#include <cstdlib>
#include <thread>

#include <absl/strings/match.h>

#include "framework/compute/collectives/store.h"
#include "framework/compute/device/phase.h"
#include "framework/runtime/job/guarded.h"
#include "framework/runtime/job/training_run.h"
#include "tools/cli/watched_backend.h"

namespace keel {
namespace {

using namespace std::chrono_literals;

constexpr auto kPause = 100ms;
// A rank that has not answered the alarm within this time counts as silent.
constexpr auto kAnswerTime = 3s;
// How long after a failure a rank exits anyway, if the store does not answer.
constexpr auto kDiagnosisTime = 6s;

}  // namespace

Watchdog::Watchdog(Setup setup) : setup_(std::move(setup)) {
  std::thread(&Watchdog::Listen, this).detach();
  std::thread(&Watchdog::KeepTime, this).detach();
}

std::shared_ptr<const Backend> Watchdog::Watch(std::shared_ptr<const Backend> backend) {
  return WithWaitsThrough(std::move(backend), std::bind_front(&Watchdog::WaitForOthers, this));
}

void Watchdog::WaitForOthers(const std::function<void()>& wait) {
  ++waits_;
  try {
    wait();
  } catch (const CommunicationError& error) {
    const bool timed_out = absl::StrContainsIgnoreCase(error.what(), "timed out") ||
                           absl::StrContainsIgnoreCase(error.what(), "timeout");
    Fail(timed_out ? Overdue() : absl::AbortedError(error.what()), /*was_waiting=*/true);
    throw;
  }
  last_progress_ = Clock::now();
  --waits_;
}

absl::Status Watchdog::Overdue() const {
  return absl::DeadlineExceededError(
      absl::StrCat("the wait for an answer passed parallel.timeout_seconds = ",
                   setup_.rendezvous.timeout.count()));
}

void Watchdog::EnterStep(int64_t step) {
  const std::scoped_lock lock(mutex_);
  report_.step = step;
  step_start_ = Clock::now();
}

void Watchdog::End(const absl::Status& status) {
  if (status.ok() || IsInterruption(status)) EndProcess(status);
  Fail(status, /*was_waiting=*/IsSecondaryFailure(status));
  while (true) std::this_thread::sleep_for(1s);
}

void Watchdog::Fail(const absl::Status& error, bool was_waiting) {
  const std::scoped_lock lock(mutex_);
  if (!report_.error.ok()) return;
  report_.error = error;
  report_.waiting = was_waiting;
  give_up_ = std::min(give_up_, Clock::now() + kDiagnosisTime);
}

RankReport Watchdog::Report() {
  const std::scoped_lock lock(mutex_);
  RankReport report = report_;
  report.waiting |= waits_ > 0;
  return report;
}

bool Watchdog::WaitsOnDevice() {
  return setup_.ranks > 1 && Report().step > 0 && setup_.device_is_busy();
}

absl::Status Watchdog::Inquire() {
  const auto store = OpenStore(setup_.rendezvous, "watchdog");
  while (Report().error.ok() && !store->check({"alarm"})) std::this_thread::sleep_for(kPause);
  const Clock::time_point deadline = Clock::now() + kAnswerTime;
  Fail(absl::OkStatus(), /*was_waiting=*/false);  // Only starts the clock.
  RankReport mine = Report();
  mine.waiting |= WaitsOnDevice();
  store->set(absl::StrCat(setup_.rank), mine.ToText());
  store->set("alarm", "raised");

  std::vector<std::optional<RankReport>> reports(setup_.ranks);
  for (int missing = setup_.ranks; missing > 0 && Clock::now() < deadline;) {
    for (int rank = 0; rank < setup_.ranks; ++rank) {
      if (reports[rank] || !store->check({absl::StrCat(rank)})) continue;
      --missing;
      const RankReport report = RankReport::FromText(store->get_to_str(absl::StrCat(rank)));
      reports[rank] = report;
      if (report.is_cause()) return Diagnose(reports);
    }
    if (missing > 0) std::this_thread::sleep_for(kPause / 5);
  }
  return Diagnose(reports);
}

void Watchdog::Listen() {
  try {
    const absl::Status diagnosis = Inquire();
    if (setup_.hosts_store) std::this_thread::sleep_for(10 * kPause);  // Lets the others read.
    EndProcess(diagnosis);
  } catch (const std::exception&) {
    // The store also disappears when a job succeeds, so KeepTime decides whether this is a failure.
    const std::scoped_lock lock(mutex_);
    give_up_ = std::min(give_up_, Clock::now() + setup_.rendezvous.timeout + kDiagnosisTime);
  }
}

// Enforces the time limits. It never touches the store, where a call can block for as long as a
// link is down.
void Watchdog::KeepTime() {
  for (uint64_t phases = 0;; std::this_thread::sleep_for(kPause)) {
    std::unique_lock lock(mutex_);
    const RankReport report = report_;
    const bool gives_up = Clock::now() > give_up_;
    const bool is_late = report.step > 0 && setup_.step_timeout > 0s &&
                         Clock::now() - step_start_ > setup_.step_timeout;
    lock.unlock();
    if (gives_up) EndProcess(report.is_cause() ? report.error : LostStore(report.step));
    if (is_late) {
      Fail(absl::DeadlineExceededError(
               absl::StrCat("it passed run.step_timeout_seconds = ", setup_.step_timeout.count())),
           /*was_waiting=*/false);
    }
    // A device's queue is short, so if the host has begun a new phase, no collective is stalling
    // it.
    if (const uint64_t begun = Phase::Begun(); std::exchange(phases, begun) != begun)
      last_progress_ = Clock::now();
    const bool is_held_up = Clock::now() - last_progress_.load() > setup_.rendezvous.timeout;
    if (is_held_up && report.error.ok() && WaitsOnDevice()) Fail(Overdue(), /*was_waiting=*/true);
  }
}

absl::Status Watchdog::LostStore(int64_t step) const {
  const Rendezvous& at = setup_.rendezvous;
  return RunError("rank ", setup_.rank, " lost the other ranks ", During(step),
                  at.folder.empty()
                      ? absl::StrCat(", and the job's store at ", at.store_host, ":", at.store_port,
                                     " does not answer: the link is cut, or ", at.store_host,
                                     " or rank 0 is down")
                      : "");
}

void Watchdog::EndProcess(const absl::Status& status) {
  ending_.lock();  // Never unlocked, so only one thread reports the outcome.
  setup_.end_process(status);
  std::abort();
}

}  // namespace keel
