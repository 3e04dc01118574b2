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

// The parsers below reject deeper nesting, so code may safely recurse over what they return.
inline constexpr int kDeepestJsonNesting = 64;

// An error from these two gives the position and the cause, but no file name.
absl::StatusOr<Json> ParseJson(std::string_view text);
absl::StatusOr<Json> ParseJsonObject(std::string_view text);

absl::StatusOr<Json> ReadJsonObject(const fs::path& path);

// Returns the keys that occur more than once within one object of `text`, each as a dotted path.
// `parsed` must be the result of parsing `text`, which keeps only the last value of such a key.
std::vector<std::string> RepeatedJsonKeys(std::string_view text, const Json& parsed);

// Returns the index of the quote that closes the string which opens at `start`, or `text.size()` if
// the string is not closed.
size_t EndOfJsonString(std::string_view text, size_t start);

}  // namespace keel
