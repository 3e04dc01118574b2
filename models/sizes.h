// A helper with which the architectures read their options.
#pragma once

#include <cstdint>
#include <string_view>

#include <absl/strings/str_cat.h>

#include "framework/core/config/options.h"

namespace keel {

inline int64_t RequiredSize(Options& options, std::string_view key, std::string_view help) {
  if (!options.Has(key)) options.Refuse(key, "is missing");
  return options.Int(key, 1, {.min = 1, .max = int64_t{1} << 24},
                     absl::StrCat(help, " (required)"));
}

}  // namespace keel
