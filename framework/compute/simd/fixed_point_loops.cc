#include "framework/compute/simd/fixed_point_loops.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/fixed_point_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

using Packed = FixedPointLoops::Packed;

constexpr hn::CappedTag<double, 8> kDoubles;
constexpr hn::RebindToSigned<decltype(kDoubles)> kIntegers;
constexpr hn::Rebind<float, decltype(kDoubles)> kNarrow;
constexpr auto kWideLanes = static_cast<int64_t>(hn::MaxLanes(kDoubles));
using Doubles = hn::Vec<decltype(kDoubles)>;
using Integers = hn::Vec<decltype(kIntegers)>;

// A tile of sums has kWideLanes rows of kVectors vectors.
constexpr int kVectors = 3;
constexpr int64_t kTileColumns = kVectors * kWideLanes;
static_assert(FixedPointLoops::kColumnUnit % kTileColumns == 0);

HWY_INLINE Doubles Wide(double value) { return hn::Set(kDoubles, value); }
HWY_INLINE Doubles LoadWide(const float* x, int64_t count) {
  return hn::PromoteTo(kDoubles, count >= kWideLanes
                                     ? hn::LoadU(kNarrow, x)
                                     : hn::LoadN(kNarrow, x, std::max<int64_t>(count, 0)));
}
HWY_INLINE void AddTo(int64_t* sums, Integers more, int64_t count) {
  if (count >= kWideLanes) {
    hn::StoreU(hn::LoadU(kIntegers, sums) + more, kIntegers, sums);
  } else if (count > 0) {
    hn::StoreN(hn::LoadN(kIntegers, sums, count) + more, kIntegers, sums, count);
  }
}
HWY_INLINE Doubles LastBit() { return hn::BitCast(kDoubles, hn::Set(kIntegers, 1)); }

// One tile's part of AddProducts.
struct SumTile {
  // Doubles from 16 to 32 lie kFixedPointUnit apart. So while a sum stays within 8 of 24, a fused
  // multiply-add rounds each product to that grid, and adds it exactly. A tie would go to an even
  // sum, which depends on the order. There are none, because the right factor has had the last bit
  // of its double set, which moves each product a little away from zero.
  void AddSmallProducts() const {
    const Doubles middle = Wide(0x1.8p52 * kFixedPointUnit);
    Doubles tile[kWideLanes][kVectors];
    HWY_UNROLL(8)
    for (int i = 0; i < kWideLanes; ++i) {
      HWY_UNROLL(3)
      for (int j = 0; j < kVectors; ++j) {
        tile[i][j] = middle;
        hwy::Prefetch(sums + i * stride + j * kWideLanes);
      }
    }
    const double* a = left;
    const double* b = right;
    for (int64_t t = 0; t < tokens; ++t, a += kWideLanes, b += kTileColumns) {
      Doubles across[kVectors];
      HWY_UNROLL(3)
      for (int j = 0; j < kVectors; ++j) across[j] = hn::LoadU(kDoubles, b + j * kWideLanes);
      HWY_UNROLL(8)
      for (int i = 0; i < kWideLanes; ++i) {
        const Doubles factor = Wide(a[i]);
        HWY_UNROLL(3)
        for (int j = 0; j < kVectors; ++j) tile[i][j] = hn::MulAdd(factor, across[j], tile[i][j]);
      }
    }
    HWY_UNROLL(8)
    for (int i = 0; i < kWideLanes; ++i) {
      HWY_UNROLL(3)
      for (int j = 0; j < kVectors; ++j) {
        AddTo(sums + i * stride + j * kWideLanes,
              hn::BitCast(kIntegers, tile[i][j]) - hn::BitCast(kIntegers, middle),
              i < rows ? columns - j * kWideLanes : 0);
      }
    }
  }

  // Gives the same sums for products of any size, several times more slowly. The product of two
  // floats has only 48 bits, so adding a half and truncating rounds it correctly.
  bool AddAnyProducts() const {
    auto is_in_range = hn::FirstN(kDoubles, kWideLanes);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; j += kWideLanes) {
        Integers sum = hn::Zero(kIntegers);
        for (int64_t t = 0; t < tokens; ++t) {
          const Doubles product =
              Wide(left[t * kWideLanes + i]) *
              hn::AndNot(LastBit(), hn::LoadU(kDoubles, right + t * kTileColumns + j));
          is_in_range = hn::And(is_in_range, hn::Abs(product) < Wide(kFixedPointLimit));
          sum = sum + hn::ConvertTo(kIntegers, product * Wide(1 / kFixedPointUnit) +
                                                   hn::CopySignToAbs(Wide(0.5), product));
        }
        AddTo(sums + i * stride + j, sum, columns - j);
      }
    }
    return hn::AllTrue(kDoubles, is_in_range);
  }

  const double* left;
  const double* right;
  int64_t tokens;
  int64_t* sums;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

// Returns the largest of some columns' sums of squares, or infinity if any is not finite.
double LargestSquares(const double* squares, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i)
    largest = std::isnan(squares[i]) ? HUGE_VAL : std::max(largest, squares[i]);
  return largest;
}

class Loops : public FixedPointLoops {
 public:
  bool Add(const float* pieces, int64_t size, int64_t* sums) const override {
    auto is_in_range = hn::FirstN(kDoubles, kWideLanes);
    for (int64_t i = 0; i < size; i += kWideLanes) {
      const Doubles piece = LoadWide(pieces + i, size - i);
      is_in_range = hn::And(is_in_range, hn::Abs(piece) < Wide(kFixedPointLimit));
      AddTo(sums + i, hn::ConvertTo(kIntegers, hn::Round(piece * Wide(1 / kFixedPointUnit))),
            size - i);
    }
    return hn::AllTrue(kDoubles, is_in_range);
  }

  float Read(const int64_t* sums, int64_t size, float* values) const override {
    auto largest = hn::Zero(kNarrow);
    for (int64_t i = 0; i < size; i += kWideLanes) {
      const Doubles sum = hn::ConvertTo(kDoubles, hn::LoadN(kIntegers, sums + i, size - i));
      const auto value = hn::DemoteTo(kNarrow, sum * Wide(kFixedPointUnit));
      hn::StoreN(value, kNarrow, values + i, size - i);
      largest = hn::Max(largest, hn::Abs(value));
    }
    return hn::ReduceMax(kNarrow, largest);
  }

  std::array<int64_t, 2> SumSquares(const float* x, int64_t size, double scale) const override {
    Integers coarse = hn::Zero(kIntegers), fine = coarse;
    for (int64_t i = 0; i < size; i += kWideLanes) {
      const Doubles scaled = LoadWide(x + i, size - i) * Wide(scale);
      const Doubles units = scaled * scaled * Wide(1 / kSquaresUnit);
      const Doubles whole = hn::Round(units);
      coarse = coarse + hn::ConvertTo(kIntegers, whole);
      fine = fine + hn::ConvertTo(kIntegers, hn::Round((units - whole) * Wide(1 / kSquaresUnit)));
    }
    return {hn::ReduceSum(kIntegers, coarse), hn::ReduceSum(kIntegers, fine)};
  }

  // The values are laid out as [tiles, tokens, a tile's columns or rows].
  void Pack(const float* x, int64_t stride, Range columns, const Packed& packed) const override {
    const int64_t width = packed.is_right ? kTileColumns : kWideLanes;
    const int64_t end = DivideRoundingUp(columns.end, width) * width;
    const Doubles mark = packed.is_right ? LastBit() : Wide(0);
    std::fill(packed.squares + columns.begin, packed.squares + end, 0.0);
    for (int64_t t = 0; t < packed.tokens; ++t) {
      for (int64_t tile = columns.begin; tile < end; tile += width) {
        double* const row = packed.values + tile * packed.tokens + t * width;
        for (int64_t j = tile; j < tile + width; j += kWideLanes) {
          hwy::Prefetch(x + (t + 4) * stride + j);
          const Doubles value = LoadWide(x + t * stride + j, columns.end - j);
          hn::StoreU(hn::MulAdd(value, value, hn::LoadU(kDoubles, packed.squares + j)), kDoubles,
                     packed.squares + j);
          hn::StoreU(hn::IfThenZeroElse(value == Wide(0), hn::Or(value, mark)), kDoubles,
                     row + j - tile);
        }
      }
    }
  }

  // By the Cauchy-Schwarz inequality, no partial sum exceeds the product of its columns' norms.
  bool AddProducts(const Packed& left, const Packed& right, int64_t* sums,
                   int64_t stride) const override {
    constexpr double kLargestSmallSum = 7.9;
    for (int64_t j = 0; j < right.columns; j += kTileColumns) {
      const double of_right = LargestSquares(right.squares + j, kTileColumns);
      for (int64_t i = 0; i < left.columns; i += kWideLanes) {
        const SumTile tile = {left.values + i * left.tokens,
                              right.values + j * left.tokens,
                              left.tokens,
                              sums + i * stride + j,
                              stride,
                              std::min(kWideLanes, left.columns - i),
                              std::min(kTileColumns, right.columns - j)};
        if (LargestSquares(left.squares + i, kWideLanes) * of_right <
            kLargestSmallSum * kLargestSmallSum) {
          tile.AddSmallProducts();
        } else if (!tile.AddAnyProducts()) {
          return false;
        }
      }
    }
    return true;
  }
};

}  // namespace

const FixedPointLoops& GetFixedPointLoops() {
  static const Loops loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetFixedPointLoops);
const FixedPointLoops& FixedPointLoops::Best() {
  return HWY_DYNAMIC_DISPATCH(GetFixedPointLoops)();
}

}  // namespace keel
#endif
