// JSON whose objects keep the order of their keys, as a chat template prints them.
#pragma once

#include <cstddef>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"

namespace keel {

using OrderedJson = nlohmann::ordered_json;

// An ordered object finds a key by a linear search, so building a large one takes quadratic time.
inline constexpr size_t kMostOrderedKeys = 4096;

// Returns an input error if an object in `value` has more than kMostOrderedKeys keys.
absl::Status CheckFitsOrderedJson(const Json& value);

// Like ParseJson, and it also applies the limit above.
absl::StatusOr<OrderedJson> ParseOrderedJson(std::string_view text);

}  // namespace keel
