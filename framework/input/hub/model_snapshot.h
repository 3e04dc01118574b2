// One commit of a model in the cache: which files a job needs from it, and which are still to come.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/file_tree.h"
#include "framework/input/hub/hub.h"
#include "framework/input/hub/remote_repository.h"
#include "framework/input/hub/repository_cache.h"

namespace keel {

class ModelSnapshot {
 public:
  // A description of a required file that a snapshot lacks, or nullopt if it lacks none.
  using Missing = std::optional<std::string>;

  // Downloads a first file of `revision`, and returns the snapshot of the commit that it came from.
  // The other files then come from that commit, even if the branch moves meanwhile.
  static absl::StatusOr<ModelSnapshot> Newest(RemoteRepository& remote,
                                              const RepositoryCache& cache,
                                              std::string_view revision, HubFiles files);

  // `cache` must outlive the snapshot.
  ModelSnapshot(const RepositoryCache& cache, std::string commit, HubFiles files);

  const std::string& commit() const { return commit_; }
  fs::path folder() const { return cache_->Snapshot(commit_); }

  absl::StatusOr<Missing> MissingFile() const;

  // Returns the wanted files that are neither cached nor known to be absent from the commit.
  std::vector<std::string> Gaps() const;

  // Returns whether a job may go on with the snapshot if the hub cannot fill its gaps. It may not
  // if a required file is missing, or one that the commit is known to have and that affects tokens.
  bool IsUsable() const;

  // Downloads the files that the snapshot lacks. It is an input error if the commit itself lacks a
  // required file. An optional file that gets a 404 which may be a proxy's remains a gap.
  absl::Status Fill(RemoteRepository& remote);

 private:
  bool Holds(std::string_view name) const { return Exists(folder() / name); }
  bool IsKnownPresent(const std::string& name) const;
  bool IsKnownAbsent(std::string_view name) const;
  // Returns whether the snapshot holds the file, after downloading it if the commit has it.
  absl::StatusOr<bool> Provide(std::string_view name, RemoteRepository& remote);

  const RepositoryCache* cache_;
  std::string commit_;
  HubFiles files_;
  std::optional<FileTree> tree_;   // huggingface_hub's snapshot_download caches this list of files.
  std::set<std::string> offered_;  // The files that the hub has described to this process.
  std::set<std::string> absent_;   // The files that it has denied, which a read-only cache forgets.
};

}  // namespace keel
