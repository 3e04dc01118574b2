// What the vector loops share. Highway has it included once for each instruction set, by a guard
// that it toggles.
#if defined(KEEL_SIMD_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEL_SIMD_LANES_H
#undef KEEL_SIMD_LANES_H
#else
#define KEEL_SIMD_LANES_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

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

// For x up to 80, which lets it take half the operations of Highway's. Results too small to matter
// are 0, since subnormal numbers are slow; NaN stays NaN.
HWY_INLINE Floats Exp(Floats x) {
  // exp(x) = 2^n exp(r). Adding this rounds to n, and leaves the exponent of 2^n in the last bits.
  const Floats rounder = All(0x1.8p23F + 127);
  const Floats rounded = hn::MulAdd(x, All(std::numbers::log2e_v<float>), rounder);
  const Floats n = rounded - rounder;
  const hn::RebindToUnsigned<decltype(kFloats)> bits;
  const Floats power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
  // log(2) in two parts, of which the first has few enough bits for an exact product.
  constexpr double kCoarse = 0x1.62ep-1;
  const Floats r =
      hn::NegMulAdd(n, All(std::numbers::ln2 - kCoarse), hn::NegMulAdd(n, All(kCoarse), x));
  // The polynomial with the least relative error for |r| <= log(2) / 2, which is 3e-9.
  Floats sum = hn::MulAdd(All(0.00138144667F), r, All(0.00836878043F));
  sum = hn::MulAdd(hn::MulAdd(sum, r, All(0.0416683942F)), r, All(0.166665201F));
  sum = hn::MulAdd(hn::MulAdd(hn::MulAdd(sum, r, All(0.499999934F)), r, All(1)), r, All(1));
  return hn::IfThenZeroElse(x < All(-80), sum * power);
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
