// The config that a run folder records.
#pragma once

#include <map>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"

namespace keel {

// Returns the values in the folder's config.toml by dotted key, each in TOML syntax.
absl::StatusOr<std::map<std::string, std::string>> ReadRunConfig(const fs::path& run);

// Returns the folder's config.toml as a JSON object, with a nested object for each section.
absl::StatusOr<Json> ReadRunConfigAsJson(const fs::path& run);

}  // namespace keel
