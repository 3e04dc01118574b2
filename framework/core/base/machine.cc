#include "framework/core/base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace keel {
namespace {

// Reads a line such as "MemAvailable: 123 kB".
std::optional<int64_t> KilobyteField(const char* path, std::string_view label) {
  std::ifstream file(path);
  int64_t kilobytes = 0;
  for (std::string word; file >> word;) {
    if (word == label && file >> kilobytes) return kilobytes * 1024;
  }
  return std::nullopt;
}

}  // namespace

int AvailableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t AvailableMemoryBytes() {
  const int64_t available = KilobyteField("/proc/meminfo", "MemAvailable:")
                                .value_or(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
  int64_t limit = 0;
  const bool limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);
  return limited ? std::min(available, limit) : available;
}

// getrusage would count the peak of the process that started this one, too.
int64_t PeakMemoryBytes() { return KilobyteField("/proc/self/status", "VmHWM:").value_or(0); }

}  // namespace keel
