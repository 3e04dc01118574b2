#include "framework/core/base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/range.h"

namespace keel {
namespace {

std::vector<std::string> LinesOfProcFile(const fs::path& path) {
  return absl::StrSplit(ReadFile(path).value_or(""), '\n', absl::SkipEmpty());
}

bool ListsController(std::string_view list, std::string_view controller) {
  return absl::StrContains(absl::StrCat(",", list, ","), absl::StrCat(",", controller, ","));
}

// A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH". That of cgroup v2 lists no controllers.
std::optional<fs::path> OwnCgroup(const fs::path& root, std::string_view controller) {
  for (const std::string& line : LinesOfProcFile(root / "proc/self/cgroup")) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && ListsController(fields[1], controller)) return fields[2];
  }
  return std::nullopt;
}

// mountinfo writes a space or a backslash in a path as an octal escape.
fs::path PathInMountinfo(const std::string& field) {
  std::string path;
  return absl::CUnescape(field, &path) ? path : field;
}

// Returns the folders of this process's group and of its visible ancestors, in the v1 hierarchy of
// `controller`, or in the v2 hierarchy if that is empty.
std::vector<fs::path> CgroupFolders(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  const std::optional<fs::path> group = OwnCgroup(root, controller);
  if (!group) return folders;
  for (const std::string& line : LinesOfProcFile(root / "proc/self/mountinfo")) {
    // A line is "ID PARENT DEVICE GROUP MOUNT_POINT ... TYPE SOURCE OPTIONS".
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    if (fields[fields.size() - 3] != (controller.empty() ? "cgroup2" : "cgroup")) continue;
    if (!controller.empty() && !ListsController(fields.back(), controller)) continue;
    // A container mounts its own group, rather than the top of the hierarchy.
    const fs::path below = group->lexically_relative(PathInMountinfo(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / PathInMountinfo(fields[4]).relative_path());
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

// Returns nullopt for a missing file, and for "max" and -1, which mean that there is no limit.
std::optional<int64_t> CgroupNumber(const fs::path& file) {
  int64_t number = 0;
  if (std::ifstream(file) >> number && number >= 0) return number;
  return std::nullopt;
}

std::optional<int64_t> MemoryStatistic(const fs::path& folder, std::string_view name) {
  std::ifstream file(folder / "memory.stat");
  int64_t bytes = 0;
  for (std::string word; file >> word >> bytes;) {
    if (word == name) return bytes;
  }
  return std::nullopt;
}

void LimitCores(int64_t quota, int64_t period, CgroupLimits& limits) {
  if (quota <= 0 || period <= 0) return;
  limits.cores = std::min(limits.cores, DivideRoundingUp(quota, period));
}

// Shared memory and tmpfs cannot be dropped, and the two lists of file pages leave them out.
int64_t BytesInUse(const fs::path& folder, const char* usage_file, const std::string& prefix) {
  const int64_t droppable = MemoryStatistic(folder, prefix + "active_file").value_or(0) +
                            MemoryStatistic(folder, prefix + "inactive_file").value_or(0) +
                            MemoryStatistic(folder, "slab_reclaimable").value_or(0);
  return std::max<int64_t>(CgroupNumber(folder / usage_file).value_or(0) - droppable, 0);
}

void LimitMemory(std::optional<int64_t> limit, int64_t used, CgroupLimits& limits) {
  if (limit) limits.free_bytes = std::clamp<int64_t>(*limit - used, 0, limits.free_bytes);
}

}  // namespace

CgroupLimits ReadCgroupLimits(const fs::path& root) {
  CgroupLimits limits;
  for (const fs::path& folder : CgroupFolders(root, "")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (std::ifstream(folder / "cpu.max") >> quota >> period) LimitCores(quota, period, limits);
    const int64_t used = BytesInUse(folder, "memory.current", "");
    LimitMemory(CgroupNumber(folder / "memory.max"), used, limits);
    // Above memory.high, the kernel swaps the group out or stalls it.
    LimitMemory(CgroupNumber(folder / "memory.high"), used, limits);
  }
  for (const fs::path& folder : CgroupFolders(root, "cpu")) {
    LimitCores(CgroupNumber(folder / "cpu.cfs_quota_us").value_or(0),
               CgroupNumber(folder / "cpu.cfs_period_us").value_or(0), limits);
  }
  for (const fs::path& folder : CgroupFolders(root, "memory")) {
    const int64_t used = BytesInUse(folder, "memory.usage_in_bytes", "total_");
    LimitMemory(CgroupNumber(folder / "memory.limit_in_bytes"), used, limits);
    // This limit also covers the ancestors that a container cannot see.
    LimitMemory(MemoryStatistic(folder, "hierarchical_memory_limit"), used, limits);
  }
  return limits;
}

}  // namespace keel
