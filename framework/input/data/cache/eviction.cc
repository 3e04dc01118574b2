#include "framework/input/data/cache/eviction.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "framework/core/base/digest.h"
#include "framework/core/base/heartbeat.h"

namespace keel {
namespace {

// This is far longer than the heartbeat's period, to allow for a suspended job, for clocks that
// differ between hosts, and for the wait between `keel prepare` and its job.
constexpr std::time_t kProtectedSeconds = std::time_t{24} * 60 * 60;

// Returns 0 for a missing file. Opening the file makes a network file system refresh its times.
std::time_t ModificationTime(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? info.st_mtime : 0;
}

std::time_t LastUseOfEntry(const fs::path& entry) {
  return std::max(ModificationTime(entry), ModificationTime(LockFileOfEntry(entry)));
}

std::vector<fs::path> FilesMatching(const fs::path& folder, const std::vector<std::string>& globs) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    const fs::path name = file->path().filename();
    const auto matches = [&](const std::string& glob) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(globs, matches)) files.push_back(file->path());
  }
  return files;
}

// Returns the size of the entries that it removed. It spares those used since `recently`.
int64_t EvictEntries(const std::vector<fs::path>& entries, int64_t limit_bytes,
                     std::time_t recently) {
  const auto size_of = [](const fs::path& entry) -> int64_t {
    struct stat info{};
    return stat(entry.c_str(), &info) == 0 ? info.st_size : 0;
  };
  int64_t total = 0;
  std::vector<std::pair<std::time_t, fs::path>> by_last_use;
  by_last_use.reserve(entries.size());
  for (const fs::path& entry : entries) {
    total += size_of(entry);
    by_last_use.emplace_back(LastUseOfEntry(entry), entry);
  }
  std::ranges::sort(by_last_use);
  int64_t removed = 0;
  for (const auto& [last_use, entry] : by_last_use) {
    if (total - removed <= limit_bytes) break;
    const int64_t size = size_of(entry);
    // Read the time again, since a job may have started meanwhile.
    if (LastUseOfEntry(entry) < recently && unlink(entry.c_str()) == 0) removed += size;
  }
  return removed;
}

}  // namespace

fs::path LockFileOfEntry(const fs::path& entry) { return entry.string() + ".lock"; }

void MarkEntryInUse(const fs::path& entry) {
  // It is never destroyed, so that no exit has to wait for its thread.
  static auto* const heartbeat = new Heartbeat(std::chrono::hours(1));
  heartbeat->Add(LockFileOfEntry(entry));
}

int64_t EvictFromCache(const fs::path& folder, int64_t limit_bytes) {
  const std::time_t now = std::time(nullptr);
  const std::time_t recently = now - kProtectedSeconds;
  const fs::path tokens = folder / "tokens";
  std::string digest;
  for (size_t i = 0; i < Digest::kHexLength; ++i) digest += "[0-9a-f]";
  const std::string entry = "v[0-9]*-" + digest;
  const int64_t removed = EvictEntries(FilesMatching(tokens, {entry}), limit_bytes, recently);

  for (const fs::path& file : FilesMatching(tokens, {entry + ".lock", entry + ".partial-*"})) {
    const bool records_use = file.extension() == ".lock" && Exists(tokens / file.stem());
    if (!records_use && ModificationTime(file) < recently) unlink(file.c_str());
  }
  // These are the digests that are kept in a file each, rather than in the table. A job that misses
  // one computes it again.
  for (const fs::path& file : FilesMatching(folder / "digests", {digest, "content-" + digest})) {
    if (ModificationTime(file) < now - 30 * kProtectedSeconds) unlink(file.c_str());
  }
  return removed;
}

}  // namespace keel
