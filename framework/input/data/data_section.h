// Reads the [data] section of a job's config.
#pragma once

#include "framework/core/config/config.h"
#include "framework/input/data/load.h"

namespace keel {

// Calls DataSettings::Read, then fills in `cache_folder` and `fingerprint`. The cache folder is
// `shared_cache` unless data.cache_dir is set.
absl::StatusOr<DataSettings> ReadDataSection(Config& config, const fs::path& shared_cache);

}  // namespace keel
