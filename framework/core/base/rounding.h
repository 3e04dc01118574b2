// Turns a fraction that a user wrote into a count.
#pragma once

#include <cmath>
#include <cstdint>

namespace keel {

// Returns count * factor, rounded up. A decimal such as 0.1 is not exact in binary, so a product
// that is whole but for that error is not rounded further.
inline int64_t MultiplyRoundingUp(int64_t count, double factor) {
  return static_cast<int64_t>(std::ceil(static_cast<double>(count) * factor * (1 - 1e-15)));
}

}  // namespace keel
