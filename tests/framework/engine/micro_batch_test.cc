#include "framework/engine/micro_batch.h"

#include <gmock/gmock.h>

#include "framework/engine/workload.h"

namespace keel {
namespace {

using testing::ElementsAre;

TEST(MicroBatchTest, APairHoldsItsPromptOnceAndNoPadding) {
  const std::vector<TokenId> prompt = {1, 2, 3};
  const std::vector<TokenId> chosen = {4, 5, 6};
  const std::vector<TokenId> rejected = {7};
  const Batch batch({{prompt, {chosen, rejected}}, {prompt, {chosen}}});
  const PackedExamples packed = PackedExamples::Of(batch, {0, 1});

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

}  // namespace
}  // namespace keel
