#include "framework/compute/simd/ordered_matmul_loops.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <algorithm>

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/ordered_matmul_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

using Matrix = OrderedMatmulLoops::Matrix;
using Product = OrderedMatmulLoops::Product;
using Start = OrderedMatmulLoops::Start;

constexpr int64_t kBlock = OrderedMatmulLoops::kBlock;
// The accumulators must fit in the vector registers, and AVX-512 has twice as many of those.
constexpr int kWidest = kLanes == 16 ? 4 : 2;
// This many rows of a panel of b stay in the L2 cache.
constexpr int64_t kPanelDepth = 8 * kBlock;

HWY_INLINE void Transpose4x4(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const hn::FixedTag<float, 4> four;
  const auto row = [&](int i) HWY_ATTR { return hn::LoadU(four, from + i * from_stride); };
  const auto low_even = hn::InterleaveLower(four, row(0), row(2));
  const auto low_odd = hn::InterleaveLower(four, row(1), row(3));
  const auto high_even = hn::InterleaveUpper(four, row(0), row(2));
  const auto high_odd = hn::InterleaveUpper(four, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(four, low_even, low_odd), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low_even, low_odd), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, high_even, high_odd), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, high_even, high_odd), four, to + 3 * to_stride);
}

// Copies the first [depth, columns] of b to `panel`, whose rows are padded with zeros to `width`.
void PackPanel(const Matrix& b, int64_t depth, int64_t columns, int64_t width, float* panel) {
  if (columns < width) std::fill_n(panel, depth * width, 0.0F);
  if (b.column_stride == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      const float* row = b.data + k * b.row_stride;
      Across(columns, [&](auto at) HWY_ATTR { at.Store(at.Load(row), panel + k * width); });
    }
    return;
  }
  const int64_t whole_columns = b.row_stride == 1 ? columns / 4 * 4 : 0;
  const int64_t whole_depth = depth / 4 * 4;
  for (int64_t first = 0; first < whole_columns; first += 16) {
    for (int64_t k = 0; k < whole_depth; k += 4) {
      for (int64_t j = first; j < std::min(first + 16, whole_columns); j += 4)
        Transpose4x4(b.data + j * b.column_stride + k, b.column_stride, panel + k * width + j,
                     width);
    }
  }
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t k = j < whole_columns ? whole_depth : 0; k < depth; ++k)
      panel[k * width + j] = b.data[k * b.row_stride + j * b.column_stride];
  }
}

// The product of some rows of a with a packed panel of b, which is kVectors wide.
template <int kVectors>
struct PanelProduct {
  void Run(Range rows) const {
    int64_t row = rows.begin;
    for (; row + 6 <= rows.end; row += 6) Strip<6>(row);
    for (; row + 2 <= rows.end; row += 2) Strip<2>(row);
    if (row < rows.end) Strip<1>(row);
  }

  template <int kRows>
  HWY_INLINE void Strip(int64_t row) const {
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < kVectors; ++j) hwy::Prefetch(c + (row + i) * c_stride + j * kLanes);
    }
    for (int64_t k = 0; k < depth; k += kBlock)
      Block<kRows>(row, k, std::min(kBlock, depth - k), k == 0 ? start : Start::kAdd);
  }

  template <int kRows>
  HWY_INLINE void Block(int64_t row, int64_t first, int64_t count, Start how) const {
    Floats sums[kRows][kVectors];
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j)
        sums[i][j] = how == Start::kContinueBlock ? Load(row + i, j) : All(0);
    }
    const int64_t stride = a.row_stride, step = a.column_stride;
    const float* left = a.data + row * stride + first * step;
    const float* right = panel + first * kVectors * kLanes;
    for (int64_t k = 0; k < count; ++k, left += step, right += kVectors * kLanes) {
      Floats across[kVectors];
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) across[j] = hn::Load(kFloats, right + j * kLanes);
      HWY_UNROLL(6)
      for (int i = 0; i < kRows; ++i) {
        const Floats factor = All(left[i * stride]);
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, across[j], sums[i][j]);
      }
    }
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j)
        Store(how == Start::kAdd ? Load(row + i, j) + sums[i][j] : sums[i][j], row + i, j);
    }
  }

  // Only a row's last vector can be incomplete.
  HWY_INLINE Floats Load(int64_t row, int vector) const {
    const float* place = c + row * c_stride + vector * kLanes;
    if (vector + 1 < kVectors) return hn::LoadU(kFloats, place);
    return hn::LoadN(kFloats, place, columns - vector * kLanes);
  }
  HWY_INLINE void Store(Floats values, int64_t row, int vector) const {
    float* place = c + row * c_stride + vector * kLanes;
    if (vector + 1 < kVectors) return hn::StoreU(values, kFloats, place);
    hn::StoreN(values, kFloats, place, columns - vector * kLanes);
  }

  Matrix a;
  const float* panel;
  float* c;
  int64_t c_stride;
  int64_t columns;
  int64_t depth;
  Start start;
};

template <int kVectors>
void MultiplyPanel(const Product& product, Range rows, Range columns, float* panel) {
  if constexpr (kVectors > 1) {
    if (columns.size() <= (kVectors - 1) * kLanes)
      return MultiplyPanel<kVectors - 1>(product, rows, columns, panel);
  }
  for (int64_t first = 0; first < product.depth; first += kPanelDepth) {
    const int64_t depth = std::min(kPanelDepth, product.depth - first);
    Matrix a = product.a, b = product.b;
    a.data += first * a.column_stride;
    b.data += first * b.row_stride + columns.begin * b.column_stride;
    PackPanel(b, depth, columns.size(), kVectors * kLanes, panel);
    PanelProduct<kVectors>{a,
                           panel,
                           product.c + columns.begin,
                           product.c_stride,
                           columns.size(),
                           depth,
                           first == 0 ? product.start : Start::kAdd}
        .Run(rows);
  }
}

class Loops : public OrderedMatmulLoops {
 public:
  int64_t panel_width() const override { return kWidest * kLanes; }

  void Multiply(const Product& product, Range rows, Range columns) const override {
    thread_local const auto panel = hwy::AllocateAligned<float>(kPanelDepth * kWidest * kLanes);
    MultiplyPanel<kWidest>(product, rows, columns, panel.get());
  }
};

}  // namespace

const OrderedMatmulLoops& GetOrderedMatmulLoops() {
  static const Loops loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetOrderedMatmulLoops);
const OrderedMatmulLoops& OrderedMatmulLoops::Best() {
  return HWY_DYNAMIC_DISPATCH(GetOrderedMatmulLoops)();
}

}  // namespace keel
#endif
