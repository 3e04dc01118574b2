// The names of the floating-point dtypes in configs and on command lines.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <c10/core/ScalarType.h>

namespace keel {

inline constexpr std::array<std::pair<std::string_view, at::ScalarType>, 4> kFloatTypeNames = {
    {{"float32", at::kFloat},
     {"float64", at::kDouble},
     {"bfloat16", at::kBFloat16},
     {"float16", at::kHalf}}};

// The argument of these two functions must be in kFloatTypeNames. Neither checks that.
inline std::string_view TypeName(at::ScalarType type) {
  return std::ranges::find(kFloatTypeNames, type, [](const auto& each) { return each.second; })
      ->first;
}
inline at::ScalarType TypeNamed(std::string_view name) {
  return std::ranges::find(kFloatTypeNames, name, [](const auto& each) { return each.first; })
      ->second;
}

}  // namespace keel
