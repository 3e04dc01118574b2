// Glob patterns, for local folders and for the hub's repositories alike.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// The names that a glob is matched against. The empty path is the folder where it starts.
class NameTree {
 public:
  virtual ~NameTree() = default;

  virtual bool Contains(const fs::path& path) const = 0;
  // The names in a folder. There are none if `path` is no folder.
  virtual absl::StatusOr<std::vector<fs::path>> NamesIn(const fs::path& path) const = 0;
  // Whether `**` goes into this path.
  virtual bool Descends(const fs::path& path) const = 0;
};

// The matching paths, sorted by their bytes. `*`, `?` and `[...]` match within one part of a path,
// and `**` matches any number of folders; none matches a leading dot. A name that is in the tree is
// no pattern. A path with no pattern is returned whether it exists or not.
absl::StatusOr<std::vector<fs::path>> ExpandGlob(const fs::path& glob, const NameTree& tree);

}  // namespace keel
