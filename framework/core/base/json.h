// JSON files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

using Json = nlohmann::json;

// Deeper values are refused, so that code may recurse over those that are not.
inline constexpr int kDeepestJsonNesting = 64;

// The error gives the place and the cause, but no file.
absl::StatusOr<Json> ParseJson(std::string_view text);
absl::StatusOr<Json> ParseJsonObject(std::string_view text);

absl::StatusOr<Json> ReadJsonObject(const fs::path& path);

// The keys that an object in `text` has more than once; `parsed` keeps only their last values. Each
// is named by the keys that lead to it, joined with dots.
std::vector<std::string> RepeatedJsonKeys(std::string_view text, const Json& parsed);

// The place of the quote that closes the string which opens at `start`, or else `text.size()`.
size_t EndOfJsonString(std::string_view text, size_t start);

}  // namespace keel
