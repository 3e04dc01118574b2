// One model's part of the cache, laid out as huggingface_hub lays it out:
//
//   models--OWNER--NAME/blobs/ETAG              the contents of a file
//                       snapshots/COMMIT/FILE   a link to its blob
//                       .no_exist/COMMIT/FILE   empty; the commit has no such file
//                       refs/main               the commit of the main branch, when last asked
//   .locks/models--OWNER--NAME/ETAG.lock        held while that blob is written
//
// Any number of processes may share one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "framework/base/files.h"
#include "framework/base/status.h"
#include "framework/hub/remote_model.h"

namespace keel {

class ModelCache {
 public:
  using Writer = std::function<absl::Status(const fs::path&)>;

  ModelCache(const fs::path& cache, std::string_view id);

  std::optional<std::string> MainCommit() const;
  absl::Status SetMainCommit(std::string_view commit) const;

  fs::path Snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

  bool IsKnownAbsent(std::string_view commit, std::string_view name) const;
  void RecordAbsent(std::string_view commit, std::string_view name) const;

  // Puts `file` in its snapshot. Calls `write` with a temporary path, unless the blob is there.
  absl::Status Add(const RemoteFile& file, const Writer& write) const;

 private:
  fs::path folder_;
  fs::path locks_;
};

}  // namespace keel
