// Exact mode's kernels against scalar code that states their rules, on each instruction set.

#include <hwy/targets.h>

#include <cmath>
#include <functional>

#include <gtest/gtest.h>

#include "framework/compute/kernels/exact/ordered_matmul.h"
#include "framework/compute/kernels/exact/sharded_matmul.h"
#include "framework/compute/kernels/exact/token_sums.h"
#include "framework/compute/simd/instruction_set.h"
#include "framework/compute/simd/long_loops.h"

namespace keel {
namespace {

void OnAvx2AndAvx512(const std::function<void()>& body) {
  for (const int64_t disabled :
       {int64_t{0}, int64_t{HWY_AVX2 - 1}}) {  // Lower bits are wider sets.
    hwy::DisableTargets(disabled);
    body();
  }
  hwy::DisableTargets(0);
}

at::Tensor MatmulByItsRule(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor c = at::zeros({a.size(0), b.size(1)});
  const auto left = a.accessor<float, 2>(), right = b.accessor<float, 2>();
  auto out = c.accessor<float, 2>();
  for (int64_t i = 0; i < c.size(0); ++i) {
    for (int64_t j = 0; j < c.size(1); ++j) {
      for (int64_t first = 0; first < a.size(1); first += 128) {
        float block = 0;
        for (int64_t k = first; k < std::min(first + 128, a.size(1)); ++k)
          block = std::fma(left[i][k], right[k][j], block);
        out[i][j] += block;
      }
    }
  }
  return c;
}

TEST(ExactKernelsTest, AMatmulFollowsItsRuleAtEveryShapeAndStride) {
  const KernelUse use;
  for (const auto& [rows, depth, columns] : {std::tuple{1, 5, 1}, {7, 300, 37}, {69, 1101, 83}}) {
    const at::Tensor a = use.Sample({rows, depth}, 0), b = use.Sample({depth, columns}, 1);
    const at::Tensor expected = MatmulByItsRule(a, b);
    OnAvx2AndAvx512([&] {
      for (int variant = 0; variant < 8; ++variant) {
        const auto stored = [&](const at::Tensor& x, int bit) {
          return (variant & bit) != 0 ? x.t().contiguous().t() : x;
        };
        const at::Tensor out = stored(at::full_like(expected, NAN), 4);
        MultiplyInOrder(out, stored(a, 1), stored(b, 2), OrderedMatmulLoops::Start::kOverwrite);
        EXPECT_TRUE(out.equal(expected)) << "depth " << depth << ", variant " << variant;
      }
    });
  }
}

// A block sums to 2^-25, which is lost when it is added to 1. So the first of the 24 spans gives 1,
// and each of the others 16 times 2^-25.
TEST(ExactKernelsTest, ASumOverAVocabularyKeepsItsSmallTerms) {
  Parameter head = {.shape = {49'152, 1}};
  const at::Tensor terms = at::full({1, 49'152}, 0x1p-32), sum = at::empty({1, 1});
  terms[0][0] = 1;
  MultiplyShardsInOrder({.weight = &head}, SumOver::kOutputs, sum, terms, at::ones(head.shape));
  EXPECT_EQ(sum.item<float>(), 1 + 23 * 0x1p-21);
}

// The lane with the 1 loses its other 127 terms, and merging 48 chunks rounds 47 times.
TEST(ExactKernelsTest, TheSoftmaxKeepsSmallProbabilitiesOnAvx2) {
  std::vector<float> logits(49'152, -17);
  logits[0] = 0;
  LimitLoopsToAvx2(true);
  const float total = LongLoops::Best().SumLogits(logits.data(), std::ssize(logits)).total;
  LimitLoopsToAvx2(false);
  EXPECT_NEAR(total, 1 + 49'151 * std::exp(-17), 127 * std::exp(-17) + 50 * 0x1p-24);
}

// Both are [tokens, columns]. llround takes a tie away from zero.
at::Tensor TokenSumsByTheirRule(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor sums = at::zeros({a.size(1), b.size(1)}, at::kLong);
  const auto left = a.accessor<float, 2>(), right = b.accessor<float, 2>();
  auto out = sums.accessor<int64_t, 2>();
  for (int64_t t = 0; t < a.size(0); ++t) {
    for (int64_t i = 0; i < a.size(1); ++i) {
      for (int64_t j = 0; j < b.size(1); ++j)
        out[i][j] += std::llround(std::ldexp(static_cast<double>(left[t][i]) * right[t][j], 48));
    }
  }
  return sums;
}

// The first columns give exact ties, and the last ones sums that are too large for the fast loop.
TEST(ExactKernelsTest, EachTokensProductIsRoundedByItself) {
  const KernelUse use;
  const at::Tensor a = use.Sample({401, 101}, 0) * 1e-3, b = use.Sample({401, 53}, 1);
  a.slice(1, 0, 9).mul_(4e3).round_().mul_(0x1p-30);
  b.slice(1, 0, 9).mul_(4).round_().mul_(0x1p-19);
  a.slice(1, 99).mul_(2e4);
  const at::Tensor expected = TokenSumsByTheirRule(a, b);
  OnAvx2AndAvx512([&] {
    for (const int64_t tokens_at_once : {1, 50, 401}) {
      const at::Tensor sums = ZeroFixedPointSums(expected.numel(), c10::kCPU).view_as(expected);
      for (const at::Tensor& some : at::arange(401).flip(0).split(tokens_at_once))
        AddProductByToken(sums, a.index_select(0, some).t(), b.index_select(0, some));
      EXPECT_TRUE(sums.equal(expected)) << tokens_at_once;
      EXPECT_EQ(OutOfRangeFlagOf(sums).item<int64_t>(), 0);
    }
  });
}

// The two large pieces cancel, so only the pieces show that the limit was passed.
TEST(ExactKernelsTest, APieceOutOfRangeRaisesTheFlag) {
  for (const float piece : {8191.0F, 8192.0F, INFINITY, NAN}) {
    const at::Tensor rows = at::tensor({piece, -piece}).view({2, 1});
    const at::Tensor of_products = ZeroFixedPointSums(1, c10::kCPU).view({1, 1});
    const at::Tensor of_rows = ZeroFixedPointSums(1, c10::kCPU).view({1, 1});
    AddProductByToken(of_products, at::ones({1, 2}), rows);
    AddRowsByToken(of_rows, at::zeros({2}, at::kLong), rows);
    for (const at::Tensor& sums : {of_products, of_rows})
      EXPECT_EQ(OutOfRangeFlagOf(sums).item<int64_t>(), piece == 8191 ? 0 : 1) << piece;
  }
}

}  // namespace
}  // namespace keel
