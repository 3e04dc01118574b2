// Hashes of file contents, cached on disk so that an unchanged file is not read again.
#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/digest_table.h"

namespace keel {

// Returns the digest of the first `size` bytes of `file`. Pages are released as they are read.
std::string DigestOfStart(const MappedFile& file, size_t size);

// Returns the digest of a whole file, without caching it.
absl::StatusOr<std::string> DigestOfFile(const fs::path& file);

// Several processes may share one folder. If the folder is not writable, digests are recomputed.
class FileDigests {
 public:
  // A cached digest is valid while the file's path, size, inode, mtime and ctime are unchanged. A
  // second write within one tick of the file system's clock would change none of them, so the
  // digest of a file that changed less than `tick` ago is not cached.
  explicit FileDigests(fs::path folder, std::chrono::nanoseconds tick = std::chrono::seconds(2))
      : table_(std::move(folder)), tick_(tick) {}

  absl::StatusOr<std::string> Of(const fs::path& file) const;

 private:
  DigestTable table_;
  std::chrono::nanoseconds tick_;
};

}  // namespace keel
