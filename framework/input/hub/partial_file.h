// A download on its way to the disk.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Holds the first size() bytes of a file. Each byte is written at its own place and never appended,
// so a server that starts again, or a second writer where locks do not work, does no harm.
class PartialFile {
 public:
  // Keeps what the file holds already.
  static absl::StatusOr<PartialFile> Open(const fs::path& path);

  int64_t size() const { return size_; }

  // `offset` is at most size().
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
