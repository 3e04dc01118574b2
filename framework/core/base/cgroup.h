// The limits that Linux control groups put on this process, as Docker, Slurm and systemd set them.
#pragma once

#include <cstdint>
#include <limits>

#include "framework/core/base/files.h"

namespace keel {

struct CgroupLimits {
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  int64_t cores = kUnlimited;  // The CPU quota, rounded up to whole cores.
  // The memory limit minus what is in use. The page cache counts as free, since the kernel drops
  // it when memory is needed.
  int64_t free_bytes = kUnlimited;
};

// Returns the tightest limits among this process's groups and their ancestors, in cgroup v1 and v2.
// `root` is the folder that holds proc/ and sys/.
CgroupLimits ReadCgroupLimits(const fs::path& root = "/");

}  // namespace keel
