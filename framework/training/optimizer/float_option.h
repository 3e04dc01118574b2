// Reads an option that an update passes to libtorch as a scalar.
#pragma once

#include <limits>
#include <string_view>

#include "framework/core/config/options.h"

namespace keel {

// Like Options::NonNegative, but also refuses a number that overflows float32, which is the usual
// dtype of the weights.
inline double NonNegativeFloat(Options& options, std::string_view key, double fallback,
                               std::string_view help) {
  const double value = options.NonNegative(key, fallback, help);
  if (value <= std::numeric_limits<float>::max()) return value;
  options.Refuse(key, "must be at most 3.4e38, the largest float32");
  return fallback;
}

}  // namespace keel
