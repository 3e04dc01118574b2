#include "framework/input/data/cache/file_digests.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "framework/core/base/digest.h"

namespace keel {
namespace {

using Clock = std::chrono::system_clock;

struct Stamp {
  bool operator==(const Stamp&) const = default;

  std::string identity;
  Clock::time_point changed;
};

std::optional<Stamp> StampOf(const fs::path& file) {
  struct stat info{};
  if (stat(file.c_str(), &info) != 0) return std::nullopt;
  return Stamp{
      absl::StrCat(info.st_size, " ", info.st_ino, " ", info.st_mtim.tv_sec, " ",
                   info.st_mtim.tv_nsec, " ", info.st_ctim.tv_sec, " ", info.st_ctim.tv_nsec),
      Clock::from_time_t(info.st_ctim.tv_sec) + std::chrono::nanoseconds(info.st_ctim.tv_nsec)};
}

}  // namespace

std::string DigestOfStart(const MappedFile& file, size_t size) {
  constexpr size_t kStride = size_t{1} << 24;
  Digest digest;
  for (size_t start = 0; start < size; start += kStride) {
    digest.Add(file.bytes().substr(start, std::min(kStride, size - start)));
    file.DropPages();
  }
  return digest.Hex();
}

absl::StatusOr<std::string> DigestOfFile(const fs::path& file) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile contents, MappedFile::Open(file));
  return DigestOfStart(contents, contents.bytes().size());
}

absl::StatusOr<std::string> FileDigests::Of(const fs::path& file) const {
  const Clock::time_point now = Clock::now();
  // Open the file before calling stat, because opening makes a network file system refresh its
  // timestamps.
  KEEL_ASSIGN_OR_RETURN(const MappedFile contents, MappedFile::Open(file));
  const std::optional<Stamp> stamp = StampOf(file);
  if (!stamp) return DigestOfStart(contents, contents.bytes().size());
  const std::string key = Digest().Add(file.native()).Add(stamp->identity).Hex();
  if (std::optional<std::string> known = table_.Find(key)) return *std::move(known);

  std::string digest = DigestOfStart(contents, contents.bytes().size());
  if (stamp->changed + tick_ < now && stamp == StampOf(file)) table_.Add(key, digest);
  return digest;
}

}  // namespace keel
