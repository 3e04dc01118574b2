// Resolves an item of data.train or data.eval to files.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns the files that a path or a glob names, in bytewise order of their paths. `*`, `?` and
// `[...]` match within one name, and `**` matches any depth of folders. No wildcard matches a
// leading dot. A name that exists exactly as written is not treated as a pattern. A glob with no
// match, a folder and a pipe are errors.
//
// "hf://datasets/OWNER/NAME[@REVISION]/GLOB" gives files in the Hugging Face cache, which are
// downloaded if necessary.
absl::StatusOr<std::vector<fs::path>> FilesOf(const fs::path& source);

}  // namespace keel
