#include "framework/data/batches.h"

#include <map>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<int64_t> Epoch(BatchOrder order, int64_t epoch) {
  std::vector<int64_t> indices;
  for (int64_t step = 1; step <= order.steps_per_epoch(); ++step) {
    std::ranges::copy(order.Indices(epoch * order.steps_per_epoch() + step),
                      std::back_inserter(indices));
  }
  return indices;
}

TEST(BatchOrderTest, WithoutShufflingGivesFileOrderAndAShortLastBatch) {
  BatchOrder order(10, 4, 7, false);
  EXPECT_EQ(order.steps_per_epoch(), 3);
  EXPECT_THAT(order.Indices(1), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(order.Indices(3), ElementsAre(8, 9));
  EXPECT_THAT(order.Indices(5), ElementsAre(4, 5, 6, 7));
  EXPECT_EQ(BatchOrder(8, 4, 7, false).steps_per_epoch(), 2);
}

TEST(BatchOrderTest, RepeatsNothingToFillABatch) {
  EXPECT_THAT(BatchOrder(3, 32, 0, true).Indices(2), UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(BatchOrder(1, 32, 0, true).Indices(2), ElementsAre(0));
}

TEST(BatchOrderTest, EachEpochAndSeedGivesAnotherPermutation) {
  const std::vector<int64_t> first = Epoch({50, 8, 1, true}, 0);
  EXPECT_TRUE(std::ranges::is_permutation(first, Epoch({50, 8, 1, false}, 0)));
  EXPECT_NE(first, Epoch({50, 8, 1, true}, 1));
  EXPECT_NE(first, Epoch({50, 8, 2, true}, 0));
  EXPECT_EQ(first, Epoch({50, 7, 1, true}, 0));
}

TEST(BatchOrderTest, AStepDoesNotDependOnTheStepsBeforeIt) {
  BatchOrder order(10, 4, 3, true);
  for (const int64_t step : {1, 2, 3, 4, 100, 2, 7}) {
    EXPECT_EQ(order.Indices(step), BatchOrder(10, 4, 3, true).Indices(step)) << step;
  }
}

TEST(BatchOrderTest, EveryPermutationIsAboutAsLikely) {
  BatchOrder order(3, 3, 0, true);
  std::map<std::vector<int64_t>, int> counts;
  for (int step = 1; step <= 12'000; ++step) ++counts[order.Indices(step)];
  EXPECT_EQ(counts.size(), 6);
  for (const auto& [permutation, count] : counts) EXPECT_NEAR(count, 2000, 160);  // 4 deviations
}

}  // namespace
}  // namespace keel
