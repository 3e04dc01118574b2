#include "framework/input/data/dataset.h"

#include <random>

#include "framework/input/data/owned_example.h"
#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

TEST(DatasetTest, HoldsPartsThatAreEmptyOrLarge) {
  const std::vector<TokenId> medium(200'000, 1);
  const std::vector<TokenId> large(300'000, 2);
  const std::vector<TokenId> small = {3, 4};
  Dataset examples;
  examples.Add({.prompt = {}, .responses = {medium, medium}});
  examples.Add({.prompt = large, .responses = {small}});
  ASSERT_EQ(examples.size(), 2);
  EXPECT_EQ(PartsOf(examples[0]), (Parts{{}, medium, medium}));
  EXPECT_EQ(PartsOf(examples[1]), (Parts{large, small}));
  EXPECT_EQ(examples.tokens(), 700'002);
  EXPECT_EQ(examples.longest_sequence(), 300'002);
}

OwnedExample RandomExample(std::mt19937& random) {
  OwnedExample example = {.prompt = std::vector<TokenId>(1 + random() % 4),
                          .numbers = {{Per::kToken}, {Per::kExample, {{1.0 / random()}}}}};
  std::ranges::generate(example.prompt, std::ref(random));
  const bool masked = random() % 2 == 0;
  for (size_t i = 0, count = 1 + random() % 3; i < count; ++i) {
    std::ranges::generate(example.responses.emplace_back(1 + random() % 9), std::ref(random));
    if (masked) {
      auto& mask = example.masks.emplace_back(example.responses[i].size(), 1);
      std::generate(mask.begin(), mask.end() - 1, [&] { return random() % 2; });
    }
    std::ranges::generate(example.numbers[0].lists.emplace_back(example.targets(i)),
                          std::ref(random));
  }
  return example;
}

TEST(DatasetTest, GivesBackTokensMasksAndNumbersOfAnyShape) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  Dataset examples({{.key = "a"}, {.key = "b"}});
  std::vector<OwnedExample> given;
  for (int i = 0; i < 300; ++i) {
    given.emplace_back(RandomExample(random)).Visit([&](const Example& e) { examples.Add(e); });
  }
  for (int i = 0; i < 300; ++i) {
    const OwnedExample found = OwnedExample::Of(examples[i]);
    EXPECT_EQ(found.prompt, given[i].prompt);
    EXPECT_EQ(found.responses, given[i].responses);
    EXPECT_EQ(found.masks, given[i].masks);
    for (const int column : {0, 1}) {
      EXPECT_EQ(found.numbers[column].per, given[i].numbers[column].per);
      EXPECT_EQ(found.numbers[column].lists, given[i].numbers[column].lists);
    }
  }
}

}  // namespace
}  // namespace keel
