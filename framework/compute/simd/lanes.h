// Helpers for the SIMD loops. Highway includes this header once for each instruction set, which is
// why the include guard toggles.
#if defined(KEEL_SIMD_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEL_SIMD_LANES_H
#undef KEEL_SIMD_LANES_H
#else
#define KEEL_SIMD_LANES_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The vector type has a fixed size, so that vectors support operators and can be put in arrays.
inline constexpr hn::CappedTag<float, 16> kFloats;
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kFloats));
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Floats All(float value) { return hn::Set(kFloats, value); }
HWY_INLINE float SumOf(Floats lanes) { return hn::ReduceSum(kFloats, lanes); }

// The column range of one SIMD vector within a row. Unless `kIsWhole`, it is the row's tail and has
// fewer than kLanes columns.
template <bool kIsWhole>
struct Places {
  // Lanes past the end of the row are set to `filler`.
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

// Calls `body` with the Places of each vector in a row of `size` elements.
template <typename Body>
HWY_INLINE void Across(int64_t size, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= size; first += kLanes) body(Places<true>{first, kLanes});
  if (first < size) body(Places<false>{first, size - first});
}

// Returns exp(x), and requires x <= 80. That limit lets it use half the operations of Highway's
// Exp. The result is 0 for x < -80, since subnormal numbers are slow. NaN stays NaN.
HWY_INLINE Floats Exp(Floats x) {
  // exp(x) = 2^n exp(r). Adding `rounder` rounds x / log(2) to the integer n, and leaves the biased
  // exponent of 2^n in the low bits.
  const Floats rounder = All(0x1.8p23F + 127);
  const Floats rounded = hn::MulAdd(x, All(std::numbers::log2e_v<float>), rounder);
  const Floats n = rounded - rounder;
  const hn::RebindToUnsigned<decltype(kFloats)> bits;
  const Floats power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
  // log(2) is split into two parts. The first has so few bits that multiplying it by n is exact.
  constexpr double kCoarse = 0x1.62ep-1;
  const Floats r =
      hn::NegMulAdd(n, All(std::numbers::ln2 - kCoarse), hn::NegMulAdd(n, All(kCoarse), x));
  // This is the minimax polynomial for exp(r) on |r| <= log(2) / 2. Its relative error is 3e-9.
  Floats sum = hn::MulAdd(All(0.00138144667F), r, All(0.00836878043F));
  sum = hn::MulAdd(hn::MulAdd(sum, r, All(0.0416683942F)), r, All(0.166665201F));
  sum = hn::MulAdd(hn::MulAdd(hn::MulAdd(sum, r, All(0.499999934F)), r, All(1)), r, All(1));
  return hn::IfThenZeroElse(x < All(-80), sum * power);
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
