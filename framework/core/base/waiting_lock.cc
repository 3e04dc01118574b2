#include "framework/core/base/waiting_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include <absl/time/clock.h>

namespace keel {

std::optional<Descriptor> WaitForLock(const fs::path& path, absl::Duration silence,
                                      const std::function<void()>& tell) {
  constexpr absl::Duration kPause = absl::Milliseconds(20);
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  absl::Time due = absl::Now() + silence;
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) return std::nullopt;
    if (absl::Now() >= due) {
      tell();
      due = absl::InfiniteFuture();
    }
    absl::SleepFor(kPause);
  }
  return file;
}

}  // namespace keel
