// Glob patterns, for local folders and for the hub's repositories alike.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// The tree of paths that a glob is matched against. The empty path stands for the folder in which a
// relative glob starts.
class NameTree {
 public:
  virtual ~NameTree() = default;

  virtual bool Contains(const fs::path& path) const = 0;
  // Returns the names in a folder, or an empty list if `path` is not a folder.
  virtual absl::StatusOr<std::vector<fs::path>> NamesIn(const fs::path& path) const = 0;
  // Whether `**` should recurse into this path.
  virtual bool Descends(const fs::path& path) const = 0;
};

// Returns the matching paths, sorted by their bytes. `*`, `?` and `[...]` match within one
// component of a path, and `**` matches any number of folders. No wildcard matches a leading dot. A
// component that exists in the tree under its literal name is not treated as a pattern. A path with
// no pattern is returned whether it exists or not.
absl::StatusOr<std::vector<fs::path>> ExpandGlob(const fs::path& glob, const NameTree& tree);

}  // namespace keel
