// A helper with which the architectures read their options.
#pragma once

#include <cstdint>
#include <string_view>

#include <absl/strings/str_cat.h>

#include "framework/core/config/options.h"

namespace keel {

inline constexpr int64_t kLargestSize = int64_t{1} << 24;

inline int64_t RequiredSize(Options& options, std::string_view key, std::string_view help) {
  if (!options.Has(key)) options.Refuse(key, "is missing");
  return options.Int(key, 1, {.min = 1, .max = kLargestSize}, absl::StrCat(help, " (required)"));
}

}  // namespace keel
