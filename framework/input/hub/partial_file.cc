#include "framework/input/hub/partial_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace keel {
namespace {

absl::Status CannotWrite(const fs::path& path) {
  return RunError("cannot write ", path.string(), ": ", std::generic_category().message(errno));
}

}  // namespace

absl::StatusOr<PartialFile> PartialFile::Open(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0) return CannotWrite(path);
  const int64_t size = lseek(file.get(), 0, SEEK_END);
  if (size < 0) return CannotWrite(path);
  return PartialFile(path, std::move(file), size);
}

absl::Status PartialFile::Write(int64_t offset, std::string_view bytes) {
  KEEL_CHECK(offset <= size_);
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return CannotWrite(path_);
    bytes.remove_prefix(count);
    offset += count;
    size_ = std::max(size_, offset);
  }
  return absl::OkStatus();
}

absl::Status PartialFile::Discard() {
  if (unlink(path_.c_str()) != 0) return CannotWrite(path_);
  KEEL_ASSIGN_OR_RETURN(*this, Open(path_));
  return absl::OkStatus();
}

absl::Status PartialFile::Sync() const {
  return fsync(file_.get()) == 0 ? absl::OkStatus() : CannotWrite(path_);
}

}  // namespace keel
