// The files of one commit.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

// No name in a tree leads out of a folder.
class FileTree {
 public:
  // Adds a page of the hub's tree API.
  absl::Status AddPage(std::string_view json);

  // The format of huggingface_hub's trees/COMMIT.json.
  static absl::StatusOr<FileTree> FromCacheText(std::string_view json);
  std::string CacheText() const;

  bool Has(const std::string& name) const { return files_.contains(name); }

  // The files that match, as ExpandGlob finds them. A final `**` matches all files below it.
  std::vector<std::string> Matching(const std::string& glob) const;

 private:
  // Kept for huggingface_hub, which reads the same cache.
  struct Details {
    int64_t size = 0;
    std::string blob_id;
    std::string lfs_sha256;
    std::string xet_hash;
  };

  absl::Status Add(const std::string& name, Details details);

  std::map<std::string, Details> files_;
};

}  // namespace keel
