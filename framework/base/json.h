// JSON files.
#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "framework/base/files.h"
#include "framework/base/status.h"

namespace keel {

using Json = nlohmann::json;

// Parses a JSON object. Nesting beyond 64 levels is refused, so that code may recurse over the
// result. The error gives the place and the cause, but no file.
absl::StatusOr<Json> ParseJsonObject(std::string_view text);

absl::StatusOr<Json> ReadJsonObject(const fs::path& path);

}  // namespace keel
