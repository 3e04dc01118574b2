// Files, with errors that name the path. Failing to read is an input error; failing to write is
// not.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "framework/core/base/status.h"

namespace keel {

namespace fs = std::filesystem;

// These answer false, and never throw, where the path cannot be examined.
bool Exists(const fs::path& path);
bool IsFolder(const fs::path& path);

absl::StatusOr<std::string> ReadFile(const fs::path& path);

// Reads a file that people edit, and returns its text as UTF-8 without a byte-order mark. The file
// may be UTF-8, or UTF-16 with a byte-order mark.
absl::StatusOr<std::string> ReadTextFile(const fs::path& path);

// Returns the bytes of a UTF-8 file without their byte-order mark. It makes no copy, so it refuses
// UTF-16. `path` names the file in that error.
absl::StatusOr<std::string_view> AsUtf8Text(std::string_view bytes, const fs::path& path);

// Replaces `path` in one step: a reader finds the old contents or the new.
absl::Status WriteFile(const fs::path& path, std::string_view contents);

// Returns once the file's contents are on the disk.
absl::Status SyncFile(const fs::path& path);
// The same for the names in a folder.
absl::Status SyncFolder(const fs::path& path);

absl::Status CopyFile(const fs::path& from, const fs::path& to);
absl::Status Rename(const fs::path& from, const fs::path& to);
absl::Status CreateFolders(const fs::path& path);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// A file written from start to end, unbuffered.
class OutputFile {
 public:
  // Creates or empties the file.
  static absl::StatusOr<OutputFile> Create(const fs::path& path);
  // Creates the file, or goes on from its end.
  static absl::StatusOr<OutputFile> Extend(const fs::path& path);

  absl::Status Append(std::string_view bytes);
  // Returns once the contents are on the disk.
  absl::Status Sync();

 private:
  OutputFile(fs::path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  fs::path path_;
  Descriptor file_;
};

// A regular file mapped read-only. Copies share the mapping.
class MappedFile {
 public:
  static absl::StatusOr<MappedFile> Open(const fs::path& path);

  std::string_view bytes() const { return {data_.get(), size_}; }
  // Lets go of the pages read so far, which otherwise count as this process's memory.
  void DropPages() const;

 private:
  std::shared_ptr<char> data_;
  size_t size_ = 0;
};

// A new folder that only this user can enter, removed with its contents on destruction.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> Create();

  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit ScratchFolder(fs::path path) : path_(std::move(path)) {}

  fs::path path_;
};

}  // namespace keel
