#include "framework/compute/simd/long_loops.h"

#include <algorithm>
#include <limits>

#include "framework/compute/simd/instruction_set.h"

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/long_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

// Sums one chunk of a row. The chunk is small enough to stay in the L1 cache between the two passes
// over it.
RowSums<float> SumChunk(const float* logits, int64_t first, int64_t size, float largest_so_far) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const float* x = logits + first;
  Floats most = All(kLowest);
  Floats sum = All(0);
  Across(size, [&](auto at) HWY_ATTR {
    most = hn::Max(most, at.Load(x, kLowest));
    sum = sum + at.Load(x);
  });
  const float largest = hn::ReduceMax(kFloats, most);
  Floats total = All(0);
  Floats spread = All(0);
  Across(size, [&](auto at) HWY_ATTR {
    const Floats shifted = at.Load(x, largest - 1000) - All(largest);
    const Floats e = Exp(shifted);
    total = total + e;
    spread = hn::MulAdd(e, shifted, spread);
  });
  // The argmax is searched for only if this chunk has a new maximum.
  const int64_t top = largest > largest_so_far ? std::find(x, x + size, largest) - x : 0;
  return {largest, SumOf(total), SumOf(spread), SumOf(sum), first + top};
}

class Loops : public LongLoops {
 public:
  RowSums<float> SumLogits(const float* logits, int64_t size) const override {
    // A lane that holds a large probability rounds the small ones away, so each lane gets equally
    // few at any vector width.
    constexpr int64_t kChunk = 128 * kLanes;
    auto sums = RowSums<float>::None();
    for (int64_t first = 0; first < size; first += kChunk)
      sums.Merge(SumChunk(logits, first, std::min(kChunk, size - first), sums.largest));
    return sums;
  }

  void DifferentiateLogits(float* logits, int64_t size, const RowGrads<float>& row_grads,
                           int64_t target) const override {
    const RowGrads<float> row = row_grads;  // A local copy cannot alias the stores below.
    Across(size, [&](auto at) HWY_ATTR {
      const Floats log_p = at.Load(logits, row.largest) - All(row.largest) - All(row.log_total);
      at.Store(hn::MulAdd(Exp(log_p), hn::MulAdd(All(row.of_p_log_p), log_p, All(row.of_p)),
                          All(row.constant)),
               logits);
    });
    if (target >= 0 && target < size) logits[target] += row.at_target;
  }

  float SumSquares(const float* x, int64_t size) const override {
    Floats squares = All(0);
    Across(size, [&](auto at) HWY_ATTR { squares = hn::MulAdd(at.Load(x), at.Load(x), squares); });
    return SumOf(squares);
  }

  void UpdateAdam(const Adam& adam, const float* grad, int64_t size, float* value, float* mean,
                  float* square) const override {
    const Adam step = adam;  // A local copy cannot alias the stores below.
    Across(size, [&](auto at) HWY_ATTR {
      const Floats scaled_grad = at.Load(grad) * All(step.grad_scale);
      const Floats new_mean =
          hn::MulAdd(scaled_grad - at.Load(mean), All(step.mean_share), at.Load(mean));
      const Floats new_square = hn::MulAdd(scaled_grad * scaled_grad - at.Load(square),
                                           All(step.square_share), at.Load(square));
      const Floats divisor = hn::MulAdd(hn::Sqrt(new_square), All(step.root_scale), All(step.eps));
      at.Store(
          hn::NegMulAdd(All(step.step_size), new_mean / divisor, at.Load(value) * All(step.kept)),
          value);
      at.Store(new_mean, mean);
      at.Store(new_square, square);
    });
  }
};

}  // namespace

const LongLoops& GetLongLoops() {
  static const Loops loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetLongLoops);
const LongLoops& LongLoops::Best() { return KEEL_LIMITED_DISPATCH(GetLongLoops)(); }

}  // namespace keel
#endif
