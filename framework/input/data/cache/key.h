// The name of a cache entry: a digest of all that decides its examples.
#pragma once

#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/input/data/load.h"

namespace keel {

// Where the files lie is no part of it, so every host finds the same key.
absl::StatusOr<std::string> EntryKey(const std::vector<fs::path>& files,
                                     const DataSettings& settings, const RowRules& rules,
                                     const FileDigests& digests);

}  // namespace keel
