// Groups of responses, and columns of numbers.

#include "framework/input/data/row_writer.h"
#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;
using NumberLists = std::vector<std::vector<double>>;

class NumbersTest : public DataTest {
 protected:
  void Expect(Responses shape, Per per) {
    rules_.responses = settings_.ResponseColumns(shape);
    rules_.numbers = {{"w", per}};
  }

  OwnedExample::Column Read(const std::string& row) {
    return OwnedExample::Of(Must(Load(row)).examples[0]).numbers[0];
  }

  static std::string Group(std::string_view w) {
    return absl::StrCat(R"({"prompt_ids": [1], "responses_ids": [[2, 3], [4]], "w": )", w, "}");
  }
};

TEST_F(NumbersTest, AGroupIsAListOfTexts) {
  rules_.responses = {settings_.responses};
  EXPECT_EQ(LoadOne(R"({"prompt": "p", "responses": ["a", "bc", ""]})"),
            (Parts{{kStart, 'p'}, {'a', kEnd}, {'b', 'c', kEnd}, {kEnd}}));
  EXPECT_THAT(Load(R"({"prompt": "p", "responses": "a"})"),
              IsRefused("rows.jsonl:1", "must be a list of responses"));
  EXPECT_THAT(Load(R"({"prompt": "p", "responses": []})"), IsRefused("is empty"));
  EXPECT_THAT(Load(R"({"prompt": "p", "responses": ["a", null]})"),
              IsRefused("\"responses\"[1] must be text"));
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "responses_ids": [[1], [999]]})"),
              IsRefused("\"responses_ids\"[1][0]"));
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "responses_ids": [[1], []]})"),
              IsRefused("\"responses_ids\"[1] has no token"));
}

TEST_F(NumbersTest, ARowMayGiveCoarserNumbersThanTheColumnTakes) {
  Expect(Responses::kGroup, Per::kToken);
  EXPECT_EQ(Read(Group("[[1, 2], [3]]")).lists, (NumberLists{{1, 2}, {3}}));
  EXPECT_EQ(Read(Group("[1.5, true]")).per, Per::kSequence);
  EXPECT_EQ(Read(Group("[1.5, true]")).lists, (NumberLists{{1.5, 1}}));
  EXPECT_EQ(Read(Group("7")).per, Per::kExample);
}

TEST_F(NumbersTest, WithOneResponseAListIsForItsTokensAndItsEndToken) {
  Expect(Responses::kOne, Per::kToken);
  EXPECT_EQ(Read(R"({"prompt": "p", "response": "ab", "w": [1, 2, 3]})").lists,
            (NumberLists{{1, 2, 3}}));
  EXPECT_THAT(Load(R"({"prompt": "p", "response": "ab", "w": [1]})"),
              IsRefused("\"w\" has 1 item for 3 tokens"));
}

TEST_F(NumbersTest, TruncationCutsThemWithTheirTokens) {
  Expect(Responses::kGroup, Per::kToken);
  settings_.max_length = 2;
  EXPECT_EQ(Read(Group("[[1, 2], [3]]")).lists, (NumberLists{{1}, {3}}));
}

TEST_F(NumbersTest, WrongOnesAreNamed) {
  Expect(Responses::kGroup, Per::kToken);
  EXPECT_THAT(Load(Group("[[1, 2], [3, 4]]")),
              IsRefused("rows.jsonl:1", "\"w\"[1] has 2 items for 1 token"));
  EXPECT_THAT(Load(Group("[[1, 2]]")), IsRefused("\"w\" has 1 item for 2 responses"));
  EXPECT_THAT(Load(Group("[[1, 2], 3]")), IsRefused("\"w\"[1] must be a list"));
  EXPECT_THAT(Load(Group("[1, \"2\"]")), IsRefused("\"w\"[1] must be a number"));
  EXPECT_THAT(Load(Group("null")), IsRefused("\"w\" is null"));
  EXPECT_THAT(Load(Group("1e999")), IsRefused("rows.jsonl:1"));
  rules_.numbers = {
      {.key = "w", .per = Per::kToken, .coarsest = Per::kToken, .lowest = -5, .highest = 0}};
  EXPECT_THAT(Load(Group("[-1, -2]")),
              IsRefused("\"w\"[0] must be a list, with an item for each token"));
  EXPECT_THAT(Load(Group("[[-1, 2], [0]]")), IsRefused("\"w\"[0][1] is 2, and must be at most 0"));
  EXPECT_THAT(Load(Group("[[-1, -2], [-6]]")), IsRefused("must be at least -5"));
  rules_.numbers = {{.key = "w", .per = Per::kSequence, .coarsest = Per::kSequence}};
  EXPECT_THAT(Load(Group("1")), IsRefused("an item for each response"));
  EXPECT_THAT(Load(Group("[[1, 2], [3]]")), IsRefused("\"w\"[0] must be a number"));
  Expect(Responses::kGroup, Per::kExample);
  EXPECT_THAT(Load(Group("[1, 2]")), IsRefused("\"w\" must be a number"));
  rules_.numbers = {{"ww"}};
  EXPECT_THAT(Load(Group("1")), IsRefused("no key \"ww\"", "did you mean \"w\""));
}

TEST_F(NumbersTest, ARowThatIsAllTextSpellsThem) {
  all_text_ = true;
  rules_.responses = {settings_.responses};
  rules_.numbers = {{"w", Per::kToken, 9}};
  const auto with = [&](std::string_view cell) {
    return Encode(absl::StrCat(R"({"prompt_ids": "[1]", "responses_ids": "[[2, 3], [4]]", "W": ")",
                               cell, "\"}"));
  };
  const std::vector<std::pair<std::string, NumberLists>> cases = {
      {"[[1, 2], [3]]", {{1, 2}, {3}}}, {" .5", {{0.5}}}, {"TRUE", {{1}}}, {"", {{9}}}};
  for (const auto& [cell, lists] : cases)
    EXPECT_EQ(Must(with(cell)).numbers[0].lists, lists) << cell;
  EXPECT_THAT(with("nan"), IsRefused("must be finite"));
  EXPECT_THAT(with("1,5"), IsRefused(R"("w" must be written as JSON, but is the text "1,5")"));
  EXPECT_THAT(with(std::string(1000, '[') + std::string(1000, ']')), IsRefused("nested"));
}

TEST_F(NumbersTest, AWrittenRowLoadsAsItWas) {
  rules_.responses = {settings_.responses};
  rules_.numbers = {
      {"t", Per::kToken}, {"s", Per::kSequence}, {"e"}, {"absent", Per::kSequence, 4}};
  OwnedExample example = OwnedExample::Of(
      Must(
          Load(
              R"({"prompt_ids": [], "responses_ids": [[2, 3, 4], [5, 6]], "t": [[9, 0.1, 2], [9, 3]], "s": [4, 5], "e": 6})"))
          .examples[0]);
  example = OwnedExample::Of(
      Must(Load(ToJsonLine(example, settings_, Responses::kGroup, rules_.numbers))).examples[0]);
  EXPECT_EQ(example.responses, (Parts{{2, 3, 4}, {5, 6}}));
  const auto is = [](const NumberLists& lists) {
    return testing::Field(&OwnedExample::Column::lists, lists);
  };
  EXPECT_THAT(example.numbers,
              ElementsAre(is({{0.1, 2}, {3}}), is({{4, 5}}), is({{6}}), is({{4}})));
}

}  // namespace
}  // namespace keel
