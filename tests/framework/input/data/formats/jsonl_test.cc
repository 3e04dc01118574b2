#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using std::string_view_literals::operator""sv;
using testing::ElementsAre;

constexpr std::string_view kRow = R"({"a":[1]})";

class JsonlTest : public FormatTest {
 protected:
  void SetUp() override { Must(Use("jsonl")); }
  absl::StatusOr<RowTexts> Load(std::string_view text) { return Read("rows.jsonl", text); }
};

TEST_F(JsonlTest, AcceptsAMarkAnyLineEndBlankLinesAndNoFinalNewline) {
  const std::string text =
      absl::StrCat("\xEF\xBB\xBF\r\n", kRow, "\r\n \t\r\n\n", kRow, "\r", kRow);
  EXPECT_THAT(Must(Load(text)), ElementsAre(kRow, kRow, kRow));
  EXPECT_FALSE(all_text_);
  EXPECT_THAT(Load(text + "\r\n{"), IsRefused("rows.jsonl:7: "));
  EXPECT_THAT(Must(Load("")), ElementsAre());
  EXPECT_THAT(Must(Load("\n\r\n")), ElementsAre());
}

TEST_F(JsonlTest, NamesWhatIsWrongWithALine) {
  EXPECT_THAT(Load(absl::StrCat("\n[\n", kRow, "\n]")), IsRefused("rows.jsonl:2: ", "JSON array"));
  EXPECT_THAT(Load("{\n  \"prompt\": \"a\"\n}\n"), IsRefused("rows.jsonl:1: ", "pretty-printed"));
  EXPECT_THAT(Load(absl::StrCat(kRow, ",\n", kRow)), IsRefused(":1: ", "no comma"));
  EXPECT_THAT(Load(absl::StrCat(kRow, "\0{}"sv)), IsRefused(":1: ", "NUL"));
  EXPECT_THAT(Load("{\"prompt\": \"caf\xE9\"}"), IsRefused(":1: ", "Windows-1252"));
  EXPECT_THAT(Load("\n{'prompt': 1}"), IsRefused(":2: not valid JSON: parse error at column 2"));
  EXPECT_THAT(Load(R"({"score": NaN})"), IsRefused(":1: ", "JSON has no NaN"));
  EXPECT_THAT(Load("prompt,response\na,c\n"), IsRefused(":1: ", "no header, comment"));
  EXPECT_THAT(Load("\"text\""), IsRefused(":1: expected a JSON object, found string"));
}

TEST_F(JsonlTest, ReportsRepeatedKeysAtAnyDepth) {
  Must(Load(R"({"id": "\\", "b": "\"id\": {", "c": [{"id": 1}, {"id": 2}]})"));
  EXPECT_THAT(repeated_keys_, ElementsAre());
  Must(Load(R"({"prompt": "a", "m": [{"x": {}, "x": 2}], "pr\u006fmpt": "d"})"));
  EXPECT_THAT(repeated_keys_, ElementsAre("m.x", "prompt"));
}

TEST_F(JsonlTest, LimitsNesting) {
  const auto nested = [](int lists) {
    return absl::StrCat(R"({"[[":)", std::string(lists, '['), std::string(lists, ']'), "}");
  };
  EXPECT_THAT(Must(Load(nested(63))), ElementsAre(nested(63)));
  EXPECT_THAT(Load(nested(64)), IsRefused(":1: ", "more than 64 levels"));
  EXPECT_THAT(Load(nested(1'000'000)), IsRefused(":1: ", "more than 64 levels"));
}

TEST_F(JsonlTest, KeepsOrderAndLineNumbersAcrossBlocks) {
  RowTexts rows;
  std::string text;
  for (int line = 1; line <= 1200; ++line) {
    rows.push_back(absl::StrCat(R"({"n":)", line, "}"));
    absl::StrAppend(&text, rows.back(), std::string(1000 + line % 30, ' '), "\r\n");
  }
  EXPECT_EQ(Must(Load(text)), rows);
  EXPECT_EQ(blocks_, 3);
  EXPECT_THAT(RefuseRow(folder_ / "rows.jsonl", 1100), IsRefused("rows.jsonl:1100: no"));
}

}  // namespace
}  // namespace keel
