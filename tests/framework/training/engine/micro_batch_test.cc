#include "framework/training/engine/micro_batch.h"

#include <gmock/gmock.h>

#include "framework/training/engine/workload.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::ElementsAre;

TEST(MicroBatchTest, APairHoldsItsPromptOnceAndNoPadding) {
  const std::vector<TokenId> prompt = {1, 2, 3};
  const std::vector<TokenId> chosen = {4, 5, 6};
  const std::vector<TokenId> rejected = {7};
  const Dataset rows = DatasetOf({{prompt, {chosen, rejected}}, {prompt, {chosen}}});
  const Batch batch(rows, {0, 1});
  const PackedExamples packed = PackedExamples::Of(batch, WholeExamples(batch));

  EXPECT_THAT(packed.ids, ElementsAre(1, 2, /**/ 3, 4, 5, /**/ 3, /**/ 1, 2, 3, 4, 5));
  EXPECT_THAT(packed.positions, ElementsAre(0, 1, 2, 3, 4, 2, 0, 1, 2, 3, 4));
  EXPECT_THAT(packed.target, ElementsAre(-1, -1, 0, 1, 2, 3, -1, -1, 4, 5, 6));
  ASSERT_EQ(packed.segments.size(), 4);
  EXPECT_EQ(packed.segments[1].prefix, 0);
  EXPECT_EQ(packed.segments[2].prefix, 0);
  EXPECT_EQ(packed.segments[3].prefix, std::nullopt);

  const Workload pair = Workload::Of(batch.examples()[0]);
  EXPECT_EQ(pair.tokens, 6);
  EXPECT_EQ(pair.scored_tokens, 4);
  EXPECT_EQ(pair.attended_pairs, 1 + 2 + 3 + 4 + 5 + 3);
}

TEST(MicroBatchTest, AGroupOverTheBudgetIsSpreadUnlessTheLossComparesIt) {
  const std::string row =
      IdsGroup({1, 2, 3}, std::vector(5, Ids{4, 5, 6}), R"("rewards": [0, 1, 0, 1, 1])");
  const auto responses_of_each = [&](const std::string& settings) {
    std::vector<int64_t> counts;
    TinyJob(row).OnEngines(settings, [&](Engine& engine, Batch batch) {
      batch.advantage = at::ones({batch.scored_tokens()}, at::kDouble);
      for (const Pieces& pieces : engine.Plan(batch).micro_batches) {
        ASSERT_EQ(pieces.size(), 1);
        counts.push_back(pieces[0].responses.size());
      }
    });
    return counts;
  };
  // The shared prompt is 2 tokens, and each response 3.
  EXPECT_THAT(responses_of_each("loss.name=grpo budget=17"), ElementsAre(5));
  EXPECT_THAT(responses_of_each("loss.name=grpo budget=8"), ElementsAre(2, 2, 1));
  EXPECT_THAT(responses_of_each("loss.name=gspo budget=16"), ElementsAre(4, 1));
  EXPECT_THAT(responses_of_each("loss.name=test_listwise budget=8"), ElementsAre(5));
}

}  // namespace
}  // namespace keel
