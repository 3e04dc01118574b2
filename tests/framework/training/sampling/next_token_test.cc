// The filters, on probabilities that can be worked through by hand.

#include "framework/training/sampling/next_token.h"

#include "tests/support/jobs.h"

namespace keel {
namespace {

// Returns the share of the draws that each token gets, and checks the log-probabilities.
at::Tensor SharesOfDraws(const at::Tensor& probabilities, const SampleOptions& options, int draws) {
  const int64_t size = probabilities.numel();
  Parameter weight = {.shape = {size, 1}, .value = probabilities.log().unsqueeze(1)};
  std::vector<RandomStream> noise;
  noise.reserve(draws);
  for (int i = 0; i < draws; ++i) noise.push_back(RandomStream(0, "test").Branch(i));
  const at::Tensor chosen =
      ChooseTokens({weight, {0, size}, {}, {.temperature = options.temperature}},
                   at::ones({draws, 1}, at::kDouble), noise, options);
  const at::Tensor ids = chosen.select(1, 0).to(at::kLong);
  EXPECT_TRUE(
      Close(chosen.select(1, 1),
            (probabilities.log() / options.temperature).log_softmax(0).index_select(0, ids)));
  return ids.bincount({}, size).to(at::kDouble) / draws;
}

void ExpectShares(const SampleOptions& options, const std::vector<double>& weights) {
  const at::Tensor shares =
      SharesOfDraws(at::tensor({0.1, 0.4, 0.05, 0.25, 0.2}, at::kDouble), options, 20'000);
  const at::Tensor expected = at::tensor(weights, at::kDouble);
  EXPECT_TRUE((shares == 0).equal(expected == 0)) << shares;
  EXPECT_LT((shares - expected / expected.sum()).abs().max().item<double>(), 0.012) << shares;
}

TEST(NextTokenTest, EachFilterKeepsItsTokensInProportion) {
  ExpectShares({}, {10, 40, 5, 25, 20});
  ExpectShares({.temperature = 0.5}, {100, 1600, 25, 625, 400});
  ExpectShares({.top_k = 2}, {0, 40, 0, 25, 0});
  ExpectShares({.top_k = 99}, {10, 40, 5, 25, 20});
  ExpectShares({.top_p = 0.7}, {0, 40, 0, 25, 20});
  ExpectShares({.min_p = 0.2}, {10, 40, 0, 25, 20});
}

TEST(NextTokenTest, TopPAppliesToWhatTheTemperatureAndTopKLeave) {
  ExpectShares({.top_k = 3, .top_p = 0.7}, {0, 40, 0, 25, 0});  // 65 of 85 is over 0.7.
  ExpectShares({.temperature = 0.5, .top_p = 0.7}, {0, 1600, 0, 625, 0});
}

// The weights 1000, 999, ... 1 add up to 500,500. The first 500 are 375,250 of that, or 0.74975.
TEST(NextTokenTest, ANucleusMayBeLargerThanTheFirstTokensThatAreSorted) {
  const at::Tensor weights = at::arange(1000, 0, -1, at::kDouble);
  const at::Tensor shares = SharesOfDraws(weights / weights.sum(), {.top_p = 0.7497}, 4000);
  EXPECT_EQ(shares.nonzero().max().item<int>(), 499);
}

}  // namespace
}  // namespace keel
