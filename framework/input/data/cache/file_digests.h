// Digests of files' contents, remembered so that a file that has not changed is not read again.
#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Of the first `size` bytes. Their pages are let go of as it reads on.
std::string DigestOfStart(const MappedFile& file, size_t size);

// Processes may share a folder. One that cannot be written to only makes this slower.
class FileDigests {
 public:
  // A file is known by its path, size, inode and times. A second change within one tick of the
  // file system's clock would alter none of them, so nothing younger than `tick` is remembered.
  explicit FileDigests(fs::path folder, std::chrono::nanoseconds tick = std::chrono::seconds(2))
      : folder_(std::move(folder)), tick_(tick) {}

  absl::StatusOr<std::string> Of(const fs::path& file) const;

 private:
  fs::path folder_;
  std::chrono::nanoseconds tick_;
};

}  // namespace keel
