// From an entry of data.train or data.eval to files.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// The files that a path or a glob names, sorted by their bytes. `*`, `?` and `[...]` match within
// one name, and `**` matches any depth of folders; none matches a leading dot. A name that exists
// as it is written is no pattern. A glob without a match, a folder and a pipe are errors.
// "hf://datasets/OWNER/NAME[@REVISION]/GLOB" gives files in the hub's cache, downloaded if need be.
absl::StatusOr<std::vector<fs::path>> FilesOf(const fs::path& source);

}  // namespace keel
