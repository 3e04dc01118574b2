// The key of a cache entry, which is a digest of everything that determines its examples.
#pragma once

#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/input/data/load.h"

namespace keel {

// Returns the key for `files`. It depends on their contents and extensions but not on their
// location, so every host computes the same key.
absl::StatusOr<std::string> EntryKey(const std::vector<fs::path>& files,
                                     const DataSettings& settings, const RowRules& rules,
                                     const FileDigests& digests);

}  // namespace keel
