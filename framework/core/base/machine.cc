#include "framework/core/base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "framework/core/base/cgroup.h"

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

std::vector<int> CoresInAffinityMask() {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  const int64_t count = is_known ? CPU_SETSIZE : sysconf(_SC_NPROCESSORS_ONLN);
  std::vector<int> cores;
  for (int core = 0; core < count; ++core) {
    if (!is_known || CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

int AvailableCores() {
  const int64_t cores = std::ssize(CoresInAffinityMask());
  return static_cast<int>(std::clamp<int64_t>(cores, 1, ReadCgroupLimits().cores));
}

int64_t AvailableMemoryBytes() {
  const int64_t available = KilobyteField("/proc/meminfo", "MemAvailable:")
                                .value_or(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(available, ReadCgroupLimits().free_bytes);
}

// getrusage would count the peak of the process that started this one, too.
int64_t PeakMemoryBytes() { return KilobyteField("/proc/self/status", "VmHWM:").value_or(0); }

}  // namespace keel
