// The list of files in one commit of a repository.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

// Every name in a tree is a relative path that cannot escape the folder it is joined to.
class FileTree {
 public:
  // Adds the files in one page of results from the hub's tree API.
  absl::Status AddPage(std::string_view json);

  // These read and write the format of huggingface_hub's trees/COMMIT.json.
  static absl::StatusOr<FileTree> FromCacheText(std::string_view json);
  std::string CacheText() const;

  bool Has(const std::string& name) const { return files_.contains(name); }

  // Returns the files that match `glob`, by the rules of ExpandGlob. A final `**` matches all files
  // below it.
  std::vector<std::string> Matching(const std::string& glob) const;

 private:
  // These fields are stored only for huggingface_hub, which reads the same cache.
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
