#include "framework/core/base/heartbeat.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace keel {
namespace {

void TouchOrCreate(const fs::path& file) {
  if (utimensat(AT_FDCWD, file.c_str(), nullptr, 0) == 0 || errno != ENOENT) return;
  const Descriptor created(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
}

}  // namespace

Heartbeat::Heartbeat(std::chrono::milliseconds period)
    : thread_([this, period](const std::stop_token& stop) { Run(stop, period); }) {}

void Heartbeat::Add(const fs::path& file) {
  TouchOrCreate(file);
  const std::scoped_lock lock(mutex_);
  files_.insert(file);
}

void Heartbeat::Run(const std::stop_token& stop, std::chrono::milliseconds period) {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    for (const fs::path& file : files_) TouchOrCreate(file);
  }
}

}  // namespace keel
