#include "framework/input/data/batches.h"

#include <map>

#include "framework/core/base/range.h"
#include "framework/input/data/load.h"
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

TEST(BatchOrderTest, DrawsRunOnAcrossEpochs) {
  const BatchOrder order(10, 4, 7, true);
  EXPECT_EQ(order.Draws(1), (Range{0, 4}));
  EXPECT_EQ(order.Draws(3), (Range{8, 10}));
  EXPECT_EQ(order.Draws(5), (Range{14, 18}));
  std::vector<int64_t> steps;
  for (const int64_t draw : {0, 3, 4, 9, 10, 13, 14, 19, 20})
    steps.push_back(order.StepOfDraw(draw));
  EXPECT_THAT(steps, ElementsAre(1, 1, 2, 3, 4, 4, 5, 6, 7));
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

struct Mix {
  Mix(const std::vector<int64_t>& sizes, std::vector<double> weights) {
    const std::vector<TokenId> tokens = {1, 2};
    for (const int64_t size : sizes) {
      for (int64_t i = 0; i < size; ++i) data.examples.Add({.responses = {tokens}});
    }
    data.source_sizes = sizes;
    settings.weights = std::move(weights);
  }

  BatchOrder Order(int64_t batch, uint64_t seed = 7) const { return {data, settings, batch, seed}; }

  LoadedData data;
  DataSettings settings;
};

int64_t CountIn(Range range, const std::vector<int64_t>& indices) {
  return std::ranges::count_if(indices, [&](int64_t index) { return range.contains(index); });
}

// Saved runs resume in this order.
TEST(MixTest, WithoutWeightsSourcesAreJoinedInAnOrderThatNeverChanges) {
  const BatchOrder order = Mix({6, 4}, {}).Order(4);
  EXPECT_THAT(Epoch(order, 0), ElementsAre(2, 6, 8, 1, 4, 5, 7, 3, 9, 0));
  EXPECT_THAT(Epoch(order, 2), ElementsAre(0, 5, 3, 7, 9, 4, 2, 1, 6, 8));
}

TEST(MixTest, WithWeightsTheOrderNeverChangesEither) {
  const BatchOrder order = Mix({3, 5, 2}, {2, 1, 0.7}).Order(4);
  EXPECT_THAT(Epoch(order, 0), ElementsAre(2, 1, 7, 9, 0, 0, 3, 8, 1, 4));
  EXPECT_THAT(Epoch(order, 2), ElementsAre(1, 1, 4, 8, 2, 0, 5, 6, 1, 9));
}

TEST(MixTest, PartOfAStepHasTheSameExamplesAtAnyBatchSize) {
  EXPECT_THAT(Mix({6, 4}, {}).Order(4).Indices(Range{25, 28}), ElementsAre(4, 2, 1));
  const Mix mix({7, 30, 2}, {1, 2.5, 0.7});
  BatchOrder single = mix.Order(1);
  BatchOrder order = mix.Order(8);
  for (int64_t first = 0; first < 100; ++first) {
    const Range rest = {first, order.Draws(order.StepOfDraw(first)).end};
    std::vector<int64_t> expected;
    for (const int64_t draw : Indices(rest)) expected.push_back(single.Indices(draw + 1).at(0));
    EXPECT_THAT(order.Indices(rest), testing::UnorderedElementsAreArray(expected)) << first;
  }
}

TEST(MixTest, WithoutShufflingEachSourceGoesOnInFileOrder) {
  Mix mix({4, 6}, {3, 1});
  mix.settings.shuffle = false;
  BatchOrder order = mix.Order(4);
  EXPECT_EQ(order.steps_per_epoch(), 3);
  EXPECT_THAT(order.Indices(1), ElementsAre(0, 1, 2, 4));
  EXPECT_THAT(order.Indices(2), ElementsAre(3, 0, 1, 5));
  EXPECT_THAT(order.Indices(3), ElementsAre(2, 3));
  EXPECT_THAT(order.Indices(4), ElementsAre(0, 1, 2, 6));
}

TEST(MixTest, EveryStepHasTheProportions) {
  BatchOrder order = Mix({5, 40, 15}, {0.3, 0.1, 0.2}).Order(6);
  for (const int64_t step : {1, 2, 10, 11, 999, 2'000'000'000}) {
    const std::vector<int64_t> batch = order.Indices(step);
    EXPECT_EQ(CountIn({0, 5}, batch), 3) << step;
    EXPECT_EQ(CountIn({5, 45}, batch), 1) << step;
    EXPECT_EQ(CountIn({45, 60}, batch), 2) << step;
  }
}

TEST(MixTest, ASourceTooLightForEachBatchStillHasAllItsRowsUsedEvenly) {
  BatchOrder order = Mix({10, 10}, {1, 99}).Order(4);
  std::vector<int> uses(20);
  for (int step = 1; step <= 250; ++step) {
    for (const int64_t index : order.Indices(step)) ++uses[index];
  }
  EXPECT_THAT(std::span(uses).first(10), testing::Each(1));
  EXPECT_THAT(std::span(uses).last(10), testing::Each(99));
}

TEST(MixTest, AStepDependsOnTheSeedAndNotOnTheStepsBeforeIt) {
  const Mix mix({7, 30, 2}, {1, 2.5, 0.7});
  BatchOrder order = mix.Order(8);
  for (const int64_t step : {1, 2, 3, 100, 2, 7}) {
    EXPECT_EQ(order.Indices(step), mix.Order(8).Indices(step)) << step;
    EXPECT_NE(order.Indices(step), mix.Order(8, 1).Indices(step)) << step;
  }
}

TEST(MixTest, NotesSayHowOftenEachSourceIsRead) {
  Mix mix({10, 30}, {3, 1});
  mix.settings.train = {"a", "b"};
  EXPECT_THAT(MixNotes(mix.data, mix.settings),
              ElementsAre("a gives 75% of a batch: 3.00 passes an epoch over its 10 examples",
                          "b gives 25% of a batch: 0.33 passes an epoch over its 30 examples"));
}

}  // namespace
}  // namespace keel
