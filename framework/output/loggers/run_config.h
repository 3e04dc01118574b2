// The config that a run folder records.
#pragma once

#include <map>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"

namespace keel {

// The values in the folder's config.toml, by dotted key, as TOML spells them.
absl::StatusOr<std::map<std::string, std::string>> ReadRunConfig(const fs::path& run);

// The same as an object with an object for each section.
absl::StatusOr<Json> ReadRunConfigAsJson(const fs::path& run);

}  // namespace keel
