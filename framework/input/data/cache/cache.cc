#include "framework/input/data/cache/cache.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "framework/core/base/partial_path.h"
#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"
#include "framework/core/base/waiting_lock.h"
#include "framework/input/data/cache/eviction.h"

namespace keel {
namespace {

absl::Status AsCacheFolderError(const absl::Status& status) {
  if (status.ok()) return status;
  return RunError("cannot keep the tokenised data: ", status.message(),
                  "; set run.cache_dir, or data.cache_dir if the config has that, to a folder that "
                  "you can write to and that has room");
}

// Returns the temporary path at which an entry is written. Each host has its own, because some file
// systems lock only within a host. While the lock is held the name is fixed, so the next attempt
// overwrites whatever a killed process left.
fs::path DraftPath(const fs::path& path, bool locked) {
  if (!locked) return UniquePartialPath(path);
  std::array<char, HOST_NAME_MAX + 1> host = {};
  gethostname(host.data(), HOST_NAME_MAX);
  return absl::StrCat(path.string(), ".partial-", host.data(), "-0");
}

}  // namespace

absl::StatusOr<TokenCache> TokenCache::In(const fs::path& folder, int64_t limit_bytes) {
  if (!folder.empty()) return TokenCache(folder, limit_bytes, std::nullopt);
  absl::StatusOr<ScratchFolder> scratch = ScratchFolder::Create();
  KEEL_RETURN_IF_ERROR(AsCacheFolderError(scratch.status()));
  fs::path path = scratch->path();
  return TokenCache(std::move(path), limit_bytes, *std::move(scratch));
}

absl::StatusOr<CacheEntry> TokenCache::Get(const std::string& key, const Filler& fill,
                                           std::vector<std::string>& notes) const {
  const fs::path path = folder_ / "tokens" / absl::StrCat("v", kEntryFormat, "-", key);
  if (!scratch_) MarkEntryInUse(path);
  // Look for the entry before taking the lock, so that a read-only cache works too.
  if (auto entry = CacheEntry::Open(path, key); entry.ok()) return entry;

  KEEL_RETURN_IF_ERROR(AsCacheFolderError(CreateFolders(path.parent_path())));
  // If the file system cannot lock, each process builds the entry for itself.
  const std::optional<Descriptor> lock = WaitForLock(LockFileOfEntry(path), absl::Seconds(5), [] {
    StatusLine(stderr).Print("Waiting for another process to tokenise the same data");
  });
  if (Exists(path)) {
    auto entry = CacheEntry::Open(path, key);
    if (entry.ok()) return entry;
    notes.push_back(absl::StrCat("the cache entry ", Printable(path.string()),
                                 " was made again: ", entry.status().message()));
  }
  KEEL_ASSIGN_OR_RETURN(CacheEntry made, Make(path, DraftPath(path, lock.has_value()), key, fill));
  if (const int64_t bytes = EvictFromCache(folder_, limit_bytes_); bytes > 0) {
    notes.push_back(absl::StrCat(
        "the cache was over its limit of ", HumanBytes(static_cast<double>(limit_bytes_)),
        " (data.cache_gib), so ", HumanBytes(static_cast<double>(bytes)),
        " of unused tokenised data was removed from ", Printable(folder_.string())));
  }
  return made;
}

absl::StatusOr<CacheEntry> TokenCache::Make(const fs::path& path, const fs::path& draft,
                                            const std::string& key, const Filler& fill) const {
  absl::StatusOr<EntryWriter> writer = EntryWriter::Create(draft);
  KEEL_RETURN_IF_ERROR(AsCacheFolderError(writer.status()));
  KEEL_RETURN_IF_ERROR(
      fill([&](EntryPart part) { return AsCacheFolderError(writer->Append(std::move(part))); }));
  KEEL_RETURN_IF_ERROR(AsCacheFolderError(writer->Finish(key)));
  if (!scratch_) KEEL_RETURN_IF_ERROR(AsCacheFolderError(SyncFile(draft)));
  // Opening the file verifies its checksum and seals it (see entry.cc).
  absl::StatusOr<CacheEntry> entry = CacheEntry::Open(draft, key);
  KEEL_RETURN_IF_ERROR(AsCacheFolderError(WithContext(entry.status(), draft.string())));
  KEEL_RETURN_IF_ERROR(AsCacheFolderError(Rename(draft, path)));
  return entry;
}

}  // namespace keel
