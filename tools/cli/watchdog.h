// Ends a rank's process when the job fails anywhere, and finds out which rank is at fault.
//
// A rank that fails raises an alarm in the job's store. A thread in each living rank answers with
// what its rank is doing, and all ranks reach the same diagnosis from the answers.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "framework/compute/collectives/backend.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {

// A Watchdog's threads run until the process ends, so it must never be destroyed.
class Watchdog {
 public:
  struct Setup {
    Rendezvous rendezvous;
    int rank = 0;
    int ranks = 1;
    std::chrono::seconds step_timeout{};  // 0 means no limit.
    bool hosts_store = false;
    // Whether the device has work queued. A GPU collective stalls the device rather than the host,
    // which may then block in any call, so such a wait cannot be seen from the back end.
    std::function<bool()> device_is_busy;
    std::function<void(const absl::Status&)> end_process;  // Must not return.
  };

  explicit Watchdog(Setup setup);

  // Wraps a back end so that its waits and failures are reported to this watchdog.
  std::shared_ptr<const Backend> Watch(std::shared_ptr<const Backend> backend);
  // Runs `wait`, and counts the rank as waiting for other ranks meanwhile. If `wait` throws a
  // CommunicationError, this raises the alarm and rethrows.
  void WaitForOthers(const std::function<void()>& wait);

  void EnterStep(int64_t step);

  // Ends the process when the rank's work is over. After a failure, it first waits for the
  // diagnosis.
  [[noreturn]] void End(const absl::Status& status);

 private:
  using Clock = std::chrono::steady_clock;

  void Fail(const absl::Status& error, bool was_waiting);
  absl::Status Overdue() const;
  RankReport Report();
  bool WaitsOnDevice();
  absl::Status Inquire();
  void Listen();
  void KeepTime();
  absl::Status LostStore(int64_t step) const;
  [[noreturn]] void EndProcess(const absl::Status& status);

  Setup setup_;
  std::atomic<int> waits_ = 0;
  std::atomic<Clock::time_point> last_progress_ = Clock::now();
  std::mutex ending_;

  std::mutex mutex_;  // Guards the members below.
  RankReport report_;
  Clock::time_point step_start_;
  Clock::time_point give_up_ = Clock::time_point::max();
};

}  // namespace keel
