#include "framework/hub/model_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "framework/hub/names.h"

namespace keel {
namespace {

// Waits for the lock, which lasts as long as the result. Gives nothing where locking is impossible,
// as on some cluster file systems.
std::optional<Descriptor> Lock(const fs::path& path, std::string_view awaited) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664));
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) return std::nullopt;
  absl::FPrintF(stderr, "Waiting for another process to download %s\n", awaited);
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return file;
}

absl::Status WriteBlob(const fs::path& blob, bool locked, const ModelCache::Writer& write) {
  // Under the lock the name is fixed, so that what a killed process left is overwritten.
  const std::string unique = locked ? "" : absl::StrCat(".", std::random_device()());
  const fs::path partial = absl::StrCat(blob.string(), unique, ".incomplete");
  absl::Status status = write(partial);
  if (status.ok()) status = Rename(partial, blob);
  if (!status.ok()) unlink(partial.c_str());
  return status;
}

absl::Status Link(const fs::path& link, const fs::path& target) {
  if (Exists(link)) return absl::OkStatus();
  std::error_code error;
  fs::remove(link, error);  // It may dangle.
  fs::create_symlink(target, link, error);
  if (Exists(link)) return absl::OkStatus();
  return RunError("cannot create the link ", link.string(), ": ", error.message());
}

}  // namespace

ModelCache::ModelCache(const fs::path& cache, std::string_view id)
    : folder_(cache / ("models--" + absl::StrReplaceAll(id, {{"/", "--"}}))),
      locks_(cache / ".locks" / folder_.filename()) {}

std::optional<std::string> ModelCache::MainCommit() const {
  std::string commit = ReadFile(folder_ / "refs" / "main").value_or("");
  absl::StripAsciiWhitespace(&commit);
  return IsCommit(commit) ? std::optional(commit) : std::nullopt;
}

absl::Status ModelCache::SetMainCommit(std::string_view commit) const {
  if (MainCommit() == commit) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(CreateFolders(folder_ / "refs"));
  return WriteFile(folder_ / "refs" / "main", commit);
}

bool ModelCache::IsKnownAbsent(std::string_view commit, std::string_view name) const {
  return Exists(folder_ / ".no_exist" / commit / name);
}

void ModelCache::RecordAbsent(std::string_view commit, std::string_view name) const {
  // The record only saves a request, so a read-only cache does without it.
  const fs::path records = folder_ / ".no_exist" / commit;
  if (CreateFolders(records).ok()) OutputFile::Create(records / name).IgnoreError();
}

absl::Status ModelCache::Add(const RemoteFile& file, const Writer& write) const {
  const fs::path snapshot = Snapshot(file.commit);
  if (Exists(snapshot / file.name)) return absl::OkStatus();
  const fs::path blob = folder_ / "blobs" / file.etag;
  for (const fs::path& folder : {blob.parent_path(), snapshot, locks_}) {
    KEEL_RETURN_IF_ERROR(CreateFolders(folder));
  }
  const std::optional<Descriptor> lock = Lock(locks_ / (file.etag + ".lock"), file.name);
  if (!Exists(blob)) KEEL_RETURN_IF_ERROR(WriteBlob(blob, lock.has_value(), write));
  return Link(snapshot / file.name, blob.lexically_relative(snapshot));
}

}  // namespace keel
