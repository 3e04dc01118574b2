#include "framework/input/hub/repository_cache.h"

#include <cstdio>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "framework/core/base/text.h"
#include "framework/core/base/waiting_lock.h"
#include "framework/input/hub/names.h"

namespace keel {
namespace {

absl::Status DownloadBlob(const RemoteFile& file, RemoteRepository& remote, const fs::path& blob) {
  // Do not resume huggingface_hub's ETAG.incomplete, which may have been written out of order.
  const fs::path partial = blob.string() + ".keel.incomplete";
  const absl::Status status = remote.Download(file, partial);
  // On a file system without working locks, another process may have finished first.
  if (Exists(blob)) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(status);
  std::error_code ignored;
  if (file.size && std::cmp_not_equal(fs::file_size(partial, ignored), *file.size)) {
    return RunError("another process changed ", partial.string());
  }
  return Rename(partial, blob);
}

absl::Status WriteWithFolders(const fs::path& path, std::string_view contents) {
  KEEL_RETURN_IF_ERROR(CreateFolders(path.parent_path()));
  return WriteFile(path, contents);
}

std::string FolderName(const Repository& repository) {
  return absl::StrCat(repository.kind == RepositoryKind::kModel ? "models--" : "datasets--",
                      absl::StrReplaceAll(repository.id, {{"/", "--"}}));
}

absl::Status Link(const fs::path& link, const fs::path& target) {
  if (Exists(link)) return absl::OkStatus();
  std::error_code error;
  fs::remove(link, error);  // The path may be a dangling link.
  fs::create_symlink(target, link, error);
  if (Exists(link)) return absl::OkStatus();
  return RunError("cannot create the link ", link.string(), ": ", error.message());
}

}  // namespace

RepositoryCache::RepositoryCache(const fs::path& cache, const Repository& repository)
    : folder_(cache / FolderName(repository)),
      locks_(cache / ".locks" / folder_.filename()),
      revision_(repository.revision) {}

std::optional<std::string> RepositoryCache::Commit() const {
  if (IsCommit(revision_)) return revision_;
  std::string commit = ReadFile(RefPath()).value_or("");
  absl::StripAsciiWhitespace(&commit);
  return IsCommit(commit) ? std::optional(commit) : std::nullopt;
}

absl::Status RepositoryCache::SetCommit(std::string_view commit) const {
  return Commit() == commit ? absl::OkStatus() : WriteWithFolders(RefPath(), commit);
}

fs::path RepositoryCache::TreePath(std::string_view commit) const {
  return folder_ / "trees" / absl::StrCat(commit, ".json");
}

std::optional<FileTree> RepositoryCache::Tree(std::string_view commit) const {
  absl::StatusOr<FileTree> tree = FileTree::FromCacheText(ReadFile(TreePath(commit)).value_or(""));
  return tree.ok() ? std::optional(*std::move(tree)) : std::nullopt;
}

absl::Status RepositoryCache::SetTree(std::string_view commit, const FileTree& tree) const {
  return WriteWithFolders(TreePath(commit), tree.CacheText());
}

bool RepositoryCache::IsKnownAbsent(std::string_view commit, std::string_view name) const {
  return Exists(folder_ / ".no_exist" / commit / name);
}

void RepositoryCache::RecordAbsent(std::string_view commit, std::string_view name) const {
  // Errors are ignored: the record only saves a request, and the cache may be read-only.
  const fs::path record = folder_ / ".no_exist" / commit / name;
  if (CreateFolders(record.parent_path()).ok()) OutputFile::Create(record).IgnoreError();
}

absl::Status RepositoryCache::Add(const RemoteFile& file, RemoteRepository& remote) const {
  KEEL_CHECK(IsPathWithinFolder(file.name));
  const fs::path link = Snapshot(file.commit) / file.name;
  if (Exists(link)) return absl::OkStatus();
  const fs::path blob = folder_ / "blobs" / file.etag;
  for (const fs::path& folder : {blob.parent_path(), link.parent_path(), locks_}) {
    KEEL_RETURN_IF_ERROR(CreateFolders(folder));
  }
  const std::optional<Descriptor> lock =
      WaitForLock(locks_ / (file.etag + ".lock"), absl::ZeroDuration(), [&] {
        absl::FPrintF(stderr, "Waiting for another process to download %s\n", Printable(file.name));
      });
  if (!Exists(blob)) KEEL_RETURN_IF_ERROR(DownloadBlob(file, remote, blob));
  return Link(link, blob.lexically_relative(link.parent_path()));
}

}  // namespace keel
