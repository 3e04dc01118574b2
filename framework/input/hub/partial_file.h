// A file that is still being downloaded.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Holds the first size() bytes of a file. Writes go to explicit offsets and never append. It is
// therefore harmless if a server restarts from the beginning, or if a second process writes the
// same file on a file system without working locks.
class PartialFile {
 public:
  // Opens or creates the file, and keeps any bytes that it already holds.
  static absl::StatusOr<PartialFile> Open(const fs::path& path);

  int64_t size() const { return size_; }

  // `offset` must be at most size().
  absl::Status Write(int64_t offset, std::string_view bytes);
  // Starts a new, empty file at the same path.
  absl::Status Discard();
  absl::Status Sync() const;

 private:
  PartialFile(fs::path path, Descriptor file, int64_t size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  fs::path path_;
  Descriptor file_;
  int64_t size_;
};

}  // namespace keel
