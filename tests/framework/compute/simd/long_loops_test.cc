#include "framework/compute/simd/long_loops.h"

#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <vector>

#include <gtest/gtest.h>

namespace keel {
namespace {

// With these slopes, the gradient of a logit is its exponential.
std::vector<float> Exponentials(std::vector<float> x) {
  LongLoops::Best().DifferentiateLogits(x.data(), std::ssize(x), {.of_p = 1}, /*target=*/-1);
  return x;
}

TEST(LongLoopsTest, TheExponentialIsWithinOneAndAHalfRoundingsInEachInstructionSet) {
  std::vector<float> x(1'000'003);
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::lerp(-80.0, 80.0, i / (x.size() - 1.0));
  const int64_t supported = hwy::SupportedTargets();
  for (const int64_t widest : {HWY_AVX3, HWY_AVX2, HWY_SSE2}) {
    hwy::SetSupportedTargetsForTest(supported & ~(widest - 1));  // Lower bits are wider sets.
    const std::vector<float> y = Exponentials(x);
    double worst = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      ASSERT_TRUE(std::isfinite(y[i])) << x[i];
      worst = std::max(worst, std::abs(y[i] / std::exp(double{x[i]}) - 1));
    }
    EXPECT_LT(worst, 1.5 * std::numeric_limits<float>::epsilon());

    const std::vector<float> edges = Exponentials({0, -81, -3e38F, NAN});
    EXPECT_EQ(edges[0], 1);
    EXPECT_EQ(edges[1], 0);
    EXPECT_EQ(edges[2], 0);
    EXPECT_TRUE(std::isnan(edges[3]));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace keel
