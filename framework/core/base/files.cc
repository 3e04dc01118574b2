#include "framework/core/base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "framework/core/base/partial_path.h"

namespace keel {
namespace {

std::string LastError() { return std::generic_category().message(errno); }

absl::Status CannotRead(const fs::path& path, std::string_view reason) {
  return InputError("cannot read ", path.string(), ": ", reason);
}

absl::Status CannotWrite(const fs::path& path, std::string_view reason) {
  return RunError("cannot write ", path.string(), ": ", reason);
}

}  // namespace

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool IsFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

absl::StatusOr<std::string> ReadFile(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return CannotRead(path, LastError());
  std::string contents;
  std::string buffer(size_t{1} << 16, '\0');
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count > 0) {
      contents.append(buffer, 0, count);
    } else if (errno != EINTR) {
      return CannotRead(path, LastError());
    }
  }
  return contents;
}

absl::Status WriteFile(const fs::path& path, std::string_view contents) {
  const fs::path partial = UniquePartialPath(path);
  const absl::Status status = [&]() -> absl::Status {
    KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(partial));
    KEEL_RETURN_IF_ERROR(file.Append(contents));
    KEEL_RETURN_IF_ERROR(file.Sync());
    return Rename(partial, path);
  }();
  if (!status.ok()) unlink(partial.c_str());
  return status;
}

absl::Status SyncFile(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return fsync(file.get()) == 0 ? absl::OkStatus() : CannotWrite(path, LastError());
}

absl::Status SyncFolder(const fs::path& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems have nothing to do for a folder, and say so with EINVAL.
  if (folder.get() >= 0 && (fsync(folder.get()) == 0 || errno == EINVAL)) return absl::OkStatus();
  return CannotWrite(path, LastError());
}

absl::Status CopyFile(const fs::path& from, const fs::path& to) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile source, MappedFile::Open(from));
  return WriteFile(to, source.bytes());
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus() : CannotWrite(to, LastError());
}

absl::Status CreateFolders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return absl::OkStatus();
  return RunError("cannot create the folder ", path.string(), ": ", error.message());
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

absl::StatusOr<OutputFile> OutputFile::Create(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) return CannotWrite(path, LastError());
  return OutputFile(path, std::move(file));
}

absl::StatusOr<OutputFile> OutputFile::Extend(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.get() < 0) return CannotWrite(path, LastError());
  return OutputFile(path, std::move(file));
}

absl::Status OutputFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      return CannotWrite(path_, LastError());
    }
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Sync() {
  return fsync(file_.get()) == 0 ? absl::OkStatus() : CannotWrite(path_, LastError());
}

absl::StatusOr<MappedFile> MappedFile::Open(const fs::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) return CannotRead(path, LastError());
  if (S_ISDIR(info.st_mode)) return CannotRead(path, "it is a folder");
  if (!S_ISREG(info.st_mode)) return CannotRead(path, "it is not a regular file");
  MappedFile mapped;
  mapped.size_ = info.st_size;
  if (mapped.size_ == 0) return mapped;
  void* data = mmap(nullptr, mapped.size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) return CannotRead(path, LastError());
  mapped.data_.reset(static_cast<char*>(data),
                     [size = mapped.size_](char* start) { munmap(start, size); });
  return mapped;
}

void MappedFile::DropPages() const {
  if (size_ > 0) madvise(data_.get(), size_, MADV_DONTNEED);
}

absl::StatusOr<ScratchFolder> ScratchFolder::Create() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) return RunError("cannot use the temporary folder (TMPDIR): ", error.message());
  std::string pattern = fs::absolute(parent / "keel-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) return CannotWrite(parent, LastError());
  return ScratchFolder(pattern);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace keel
