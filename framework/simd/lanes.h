// What the vector loops share. Highway has it included once for each instruction set, by a guard
// that it toggles.
#if defined(KEEL_SIMD_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEL_SIMD_LANES_H
#undef KEEL_SIMD_LANES_H
#else
#define KEEL_SIMD_LANES_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Of a fixed size, so that vectors have operators and fit in arrays.
inline constexpr hn::CappedTag<float, 16> kFloats;
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kFloats));
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Floats All(float value) { return hn::Set(kFloats, value); }
HWY_INLINE float SumOf(Floats lanes) { return hn::ReduceSum(kFloats, lanes); }

// A vector's worth of places in some rows, or at their end fewer.
template <bool kIsWhole>
struct Places {
  // Lanes past the end are `filler`.
  HWY_INLINE Floats Load(const float* row, float filler = 0) const {
    return kIsWhole ? hn::LoadU(kFloats, row + first)
                    : hn::LoadNOr(All(filler), kFloats, row + first, count);
  }
  HWY_INLINE void Store(Floats values, float* row) const {
    kIsWhole ? hn::StoreU(values, kFloats, row + first)
             : hn::StoreN(values, kFloats, row + first, count);
  }

  int64_t first;
  int64_t count;
};

template <typename Body>
HWY_INLINE void Across(int64_t size, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= size; first += kLanes) body(Places<true>{first, kLanes});
  if (first < size) body(Places<false>{first, size - first});
}

// For x up to 80. Results too small to matter are 0, since subnormal numbers are slow; NaN stays
// NaN.
HWY_INLINE Floats Exp(Floats x) {
  return hn::IfThenElse(x >= All(-80), hn::Exp(kFloats, x), hn::IfThenElseZero(hn::IsNaN(x), x));
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
