// Shows other processes, even on hosts that do not share file locks, that files are still in use.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "framework/core/base/files.h"

namespace keel {

// Sets the modification time of some files to the present, once in every `period`, for as long as
// it exists. Files that cannot be written are left as they are.
class Heartbeat {
 public:
  explicit Heartbeat(std::chrono::milliseconds period);

  // Touches the file at once too, and creates it if it is missing. Any thread may call this.
  void Add(const fs::path& file);

 private:
  void Run(const std::stop_token& stop, std::chrono::milliseconds period);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::set<fs::path> files_;
  // This member is last, so the thread is joined before the other members are destroyed.
  std::jthread thread_;
};

}  // namespace keel
