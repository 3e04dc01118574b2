// The [data] section of a job.
#pragma once

#include "framework/core/config/config.h"
#include "framework/input/data/load.h"

namespace keel {

// DataSettings::Read, and also the cache's folder and fingerprint. `shared_cache` is the folder if
// the section names none.
absl::StatusOr<DataSettings> ReadDataSection(Config& config, const fs::path& shared_cache);

}  // namespace keel
