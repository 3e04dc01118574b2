#include "framework/input/data/packing.h"

#include <gmock/gmock.h>

namespace keel {
namespace {

using Lists = std::vector<ExampleList>;

TEST(PackingTest, DealingBalancesCostAndMayLeaveARankEmpty) {
  const std::vector<double> costs = {1, 7, 2, 4};
  EXPECT_EQ(Deal(costs, 2), (Lists{{1}, {0, 2, 3}}));
  EXPECT_EQ(Deal(costs, 5), (Lists{{1}, {3}, {2}, {0}, {}}));
}

TEST(PackingTest, PacksKeepToTheBudgetAndALongExampleIsAlone) {
  const std::vector<int64_t> tokens = {3, 25, 6, 4, 7, 1};
  EXPECT_EQ(Pack({0, 1, 2, 3, 4}, tokens, 10), (Lists{{1}, {0, 4}, {2, 3}}));
  EXPECT_EQ(Pack({0, 5}, tokens, 1), (Lists{{0}, {5}}));
  EXPECT_EQ(Pack({}, tokens, 10), Lists{});
}

TEST(PackingTest, PacksAreEvenUnlessThatWouldBreakTheBudget) {
  const std::vector<int64_t> alike = {3, 3, 3, 3};
  EXPECT_EQ(Pack({0, 1, 2, 3}, alike, 10), (Lists{{0, 2}, {1, 3}}));
  const std::vector<int64_t> snug = {3, 3, 2, 2, 2};  // Dealt in turn, they make 7 and 5.
  EXPECT_EQ(Pack({0, 1, 2, 3, 4}, snug, 6), (Lists{{0, 1}, {2, 3, 4}}));
}

}  // namespace
}  // namespace keel
