// One repository's part of the cache, laid out as huggingface_hub lays it out:
//
//   models--OWNER--NAME/blobs/ETAG              the contents of a file
//                       snapshots/COMMIT/FILE   a link to its blob
//                       .no_exist/COMMIT/FILE   empty; the commit has no such file
//                       trees/COMMIT.json       the list of the commit's files
//                       refs/REVISION           the commit of a branch or tag, when last asked
//   .locks/models--OWNER--NAME/ETAG.lock        held while that blob is written
//
// A data set has "datasets" in place of "models". Any number of processes may share the cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/file_tree.h"
#include "framework/input/hub/remote_repository.h"

namespace keel {

class RepositoryCache {
 public:
  RepositoryCache(const fs::path& cache, const Repository& repository);

  // Returns the commit that the repository's revision points to, or nullopt if it is not cached.
  std::optional<std::string> Commit() const;
  absl::Status SetCommit(std::string_view commit) const;
  fs::path RefPath() const { return folder_ / "refs" / revision_; }

  // Returns the commit's list of files, or nullopt if the cached list is absent or damaged.
  std::optional<FileTree> Tree(std::string_view commit) const;
  absl::Status SetTree(std::string_view commit, const FileTree& tree) const;

  fs::path Snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

  bool IsKnownAbsent(std::string_view commit, std::string_view name) const;
  void RecordAbsent(std::string_view commit, std::string_view name) const;

  // Links `file` into its snapshot, after downloading whatever part of its blob is missing.
  absl::Status Add(const RemoteFile& file, RemoteRepository& remote) const;

 private:
  fs::path TreePath(std::string_view commit) const;

  fs::path folder_;
  fs::path locks_;
  std::string revision_;
};

}  // namespace keel
