#include "framework/data/dataset.h"

#include "tests/framework/data/fixture.h"

namespace keel {
namespace {

TEST(DatasetTest, HoldsPartsThatAreEmptyOrCrossOrExceedAPage) {
  const std::vector<TokenId> medium(200'000, 1);
  const std::vector<TokenId> large(300'000, 2);
  const std::vector<TokenId> small = {3, 4};
  Dataset examples;
  examples.Add({.prompt = {}, .responses = {medium, medium}});
  examples.Add({.prompt = large, .responses = {small}});
  ASSERT_EQ(examples.size(), 2);
  EXPECT_EQ(PartsOf(examples[0]), (Parts{{}, medium, medium}));
  EXPECT_EQ(PartsOf(examples[1]), (Parts{large, small}));
}

}  // namespace
}  // namespace keel
