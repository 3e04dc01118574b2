// SIMD loops that add floating-point numbers into fixed-point sums. Each addend, or *piece*, is
// rounded to a multiple of kFixedPointUnit and added as an int64, so the order does not matter.
#pragma once

#include <array>
#include <cstdint>

#include "framework/core/base/range.h"

namespace keel {

inline constexpr double kFixedPointUnit = 0x1p-48;
// Pieces and finished sums must be smaller than this. An int64 spans four times as much.
inline constexpr double kFixedPointLimit = 8192;
// A sum of squares is kept in two int64s. The first counts this unit, and the second its square.
inline constexpr double kSquaresUnit = 0x1p-24;

class FixedPointLoops {
 public:
  // Columns of a [tokens, columns] matrix, widened to float64 and laid out for AddProducts.
  struct Packed {
    double* values = nullptr;   // [tokens x columns], with the columns rounded up to kColumnUnit.
    double* squares = nullptr;  // Each column's sum of squares, likewise rounded up.
    int64_t tokens = 0;
    int64_t columns = 0;
    bool is_right = false;  // Whether this is the right factor of the products.
  };
  static constexpr int64_t kColumnUnit = 24;

  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const FixedPointLoops& Best();

  virtual ~FixedPointLoops() = default;

  // Adds each piece to its own sum. It returns false if a piece is not below the limit.
  virtual bool Add(const float* pieces, int64_t size, int64_t* sums) const = 0;

  // Converts the sums, and returns the largest magnitude among them.
  virtual float Read(const int64_t* sums, int64_t size, float* values) const = 0;

  // Returns the sum of (x * scale)^2, none of which may be much above 1.
  virtual std::array<int64_t, 2> SumSquares(const float* x, int64_t size, double scale) const = 0;

  // Fills in some columns of `packed`, starting at a multiple of kColumnUnit. `x` is the whole
  // matrix, whose rows are contiguous and `stride` apart.
  virtual void Pack(const float* x, int64_t stride, Range columns, const Packed& packed) const = 0;

  // For each token t, adds the piece left[t, i] * right[t, j] to sums[i * stride + j]. A tie is
  // rounded away from zero. It returns false if a piece is not below the limit.
  virtual bool AddProducts(const Packed& left, const Packed& right, int64_t* sums,
                           int64_t stride) const = 0;
};

}  // namespace keel
