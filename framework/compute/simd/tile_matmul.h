// Matmul for matrices that are small enough to stay in the cache, and so need no packing. Like
// lanes.h, this header is included once for each instruction set.
#if defined(KEEL_SIMD_TILE_MATMUL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEL_SIMD_TILE_MATMUL_H
#undef KEEL_SIMD_TILE_MATMUL_H
#else
#define KEEL_SIMD_TILE_MATMUL_H
#endif

#include "framework/compute/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {

// Computes c = a @ b, or with `adds`, c += a @ b. The rows of b and c must be contiguous, and a may
// have any strides.
struct TileMatmul {
  // `rows` and `columns` are the shape of c. `columns` must be a multiple of kLanes.
  void Run(int64_t rows, int64_t columns) const {
    // The accumulators must fit in the vector registers, and AVX-512 has twice as many of those.
    constexpr int kWidest = kLanes == 16 ? 4 : 2;
    int64_t column = 0;
    for (; column + kWidest * kLanes <= columns; column += kWidest * kLanes)
      Strip<kWidest>(rows, column);
    for (; column + 2 * kLanes <= columns; column += 2 * kLanes) Strip<2>(rows, column);
    if (column < columns) Strip<1>(rows, column);
  }

  template <int kVectors>
  void Strip(int64_t rows, int64_t column) const {
    int64_t row = 0;
    for (; row + 6 <= rows; row += 6) Patch<6, kVectors>(row, column);
    for (; row + 2 <= rows; row += 2) Patch<2, kVectors>(row, column);
    if (row < rows) Patch<1, kVectors>(row, column);
  }

  template <int kRows, int kVectors>
  HWY_INLINE void Patch(int64_t row, int64_t column) const {
    float* const corner = c + row * c_stride + column;
    Floats sums[kRows][kVectors];
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j)
        sums[i][j] = adds ? hn::LoadU(kFloats, corner + i * c_stride + j * kLanes) : All(0);
    }
    const float* left = a + row * a_stride;
    const float* right = b + column;
    for (int64_t k = 0; k < depth; ++k, left += a_step, right += b_stride) {
      Floats across[kVectors];
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) across[j] = hn::LoadU(kFloats, right + j * kLanes);
      HWY_UNROLL(6)
      for (int i = 0; i < kRows; ++i) {
        const Floats factor = All(left[i * a_stride]);
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, across[j], sums[i][j]);
      }
    }
    const int64_t stride = c_stride;
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j)
        hn::StoreU(sums[i][j], kFloats, corner + i * stride + j * kLanes);
    }
  }

  float* c;
  int64_t c_stride;
  const float* a;
  int64_t a_stride;  // The stride between rows.
  int64_t a_step;    // The stride between columns.
  const float* b;
  int64_t b_stride;
  int64_t depth;  // The inner dimension.
  bool adds;
};

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
