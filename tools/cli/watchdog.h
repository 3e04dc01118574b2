// Ends a rank's process when the job fails anywhere, and finds out which rank is at fault.
//
// A rank that fails raises an alarm in the job's store. A thread of each living rank answers with
// what its rank is doing, and all draw the same verdict from the answers.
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

// Its threads run until the process ends, so it must never be destroyed.
class Watchdog {
 public:
  struct Setup {
    Rendezvous rendezvous;
    int rank = 0;
    int ranks = 1;
    std::chrono::seconds step_timeout{};  // 0: none.
    bool hosts_store = false;
    // A GPU's collectives hold up the device, and the host then blocks in any call at all.
    std::function<bool()> device_is_busy;
    std::function<void(const absl::Status&)> end_process;  // It does not return.
  };

  explicit Watchdog(Setup setup);

  // The same back end, with its waits and failures made known here.
  std::shared_ptr<const Backend> Watch(std::shared_ptr<const Backend> backend);
  // Runs `wait` as time spent on other ranks. If it throws, so does this, after raising the alarm.
  void WaitForOthers(const std::function<void()>& wait);

  void EnterStep(int64_t step);

  // For the end of the rank's work, with any outcome.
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

  std::mutex mutex_;  // For the rest.
  RankReport report_;
  Clock::time_point step_start_;
  Clock::time_point give_up_ = Clock::time_point::max();
};

}  // namespace keel
