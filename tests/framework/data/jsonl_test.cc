#include "tests/framework/data/fixture.h"

namespace keel {
namespace {

using JsonlTest = DataTest;
using std::string_view_literals::operator""sv;

constexpr std::string_view kRow = R"({"prompt_ids": [1], "response_ids": [2]})";

// Lines of over 1 KiB each, so that a few thousand fill several blocks.
std::string LongLines(int count, std::string (*fields_of)(int line)) {
  std::string lines;
  for (int line = 1; line <= count; ++line) {
    absl::StrAppend(&lines, "{", fields_of(line), std::string(1024, ' '), "}\n");
  }
  return lines;
}

TEST_F(JsonlTest, AcceptsAMarkCrlfBlankLinesAndNoFinalNewline) {
  const std::string text = absl::StrCat("\xEF\xBB\xBF\r\n", kRow, "\r\n \t\r\n\n", kRow);
  EXPECT_EQ(Must(Load(text)).examples.size(), 2);
  EXPECT_THAT(Load(text + "\r\n{}"), IsRefused("rows.jsonl:6: "));
}

TEST_F(JsonlTest, NamesOtherKindsOfFile) {
  EXPECT_THAT(Load("\xFF\xFE{\0}\0"sv), IsRefused("rows.jsonl", "UTF-16"));
  EXPECT_THAT(Load("{\0}\0"sv), IsRefused("UTF-16"));
  EXPECT_THAT(Load("\x1F\x8B\x08\0"sv), IsRefused("rows.jsonl", "gzip"));
  EXPECT_THAT(Load("PAR1\x15\x04"), IsRefused("Parquet"));
  EXPECT_THAT(Load("version https://git-lfs.github.com/spec/v1\n"), IsRefused("Git LFS"));
  EXPECT_THAT(Load(absl::StrCat("[", kRow, "]")), IsRefused("rows.jsonl:1: ", "JSON array"));
  EXPECT_THAT(Load(absl::StrCat("\n[\n", kRow, "\n]")), IsRefused("rows.jsonl:2: ", "JSON array"));
  EXPECT_THAT(Load("{\n  \"prompt\": \"a\"\n}\n"), IsRefused("rows.jsonl:1: ", "pretty-printed"));
}

TEST_F(JsonlTest, NamesWhatIsWrongWithALine) {
  EXPECT_THAT(Load(absl::StrCat(kRow, "\r", kRow)), IsRefused(":1: ", "carriage return"));
  EXPECT_THAT(Load(absl::StrCat(kRow, ",\n", kRow)), IsRefused(":1: ", "no comma"));
  EXPECT_THAT(Load(absl::StrCat(kRow, "\0{}"sv)), IsRefused(":1: ", "NUL"));
  EXPECT_THAT(Load("{\"prompt\": \"caf\xE9\"}"), IsRefused(":1: ", "Save the file as UTF-8"));
  EXPECT_THAT(Load("\n{'prompt': 1}"), IsRefused(":2: not valid JSON: parse error at column 2"));
  EXPECT_THAT(Load(R"({"score": NaN})"), IsRefused(":1: ", "JSON has no NaN"));
  EXPECT_THAT(Load("prompt,response\na,c\n"), IsRefused(":1: ", "no header, comment"));
  EXPECT_THAT(Load("\"text\""), IsRefused(":1: expected a JSON object, found string"));
}

TEST_F(JsonlTest, RefusesAFileWithoutRows) {
  EXPECT_THAT(Load(""), IsRefused("rows.jsonl has no rows"));
  EXPECT_THAT(Load("\n\r\n"), IsRefused("rows.jsonl has no rows"));
}

TEST_F(JsonlTest, RefusesARepeatedKeyOnlyIfItIsUsed) {
  EXPECT_THAT(Load(R"({"prompt": "a", "response": "c", "pr\u006fmpt": "d"})"),
              IsRefused(R"(rows.jsonl:1: the key "prompt" appears more than once)"));
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "response_ids": [2], "response_ids": [3]})"),
              IsRefused(R"("response_ids" appears more than once)"));
  EXPECT_EQ(LoadOne(R"({"id": "\\", "id": "\"prompt\": {", "old": [{"prompt": 1}], )"
                    R"("prompt": "a", "response": "c"})"),
            (Parts{{kStart, 'a'}, {'c', kEnd}}));
}

TEST_F(JsonlTest, KeepsFileOrderAndCountsAcrossBlocks) {
  settings_.max_length = 6;
  const LoadedData data = Must(Load(LongLines(3000, [](int line) {
    return absl::StrCat(R"("prompt": ")", 1000 + line, line > 2990 ? "!" : "",
                        R"(", "response": "c")");
  })));
  ASSERT_EQ(data.examples.size(), 2990);
  EXPECT_EQ(data.truncated_rows, 2990);
  EXPECT_EQ(data.dropped_rows, 10);
  EXPECT_EQ(tokenizer_loads_, 1);
  for (int i = 0; i < 2990; ++i) {
    const TokenSpan digits = data.examples[i].prompt.subspan(1);
    ASSERT_EQ(std::string(digits.begin(), digits.end()), absl::StrCat(1001 + i));
  }
}

TEST_F(JsonlTest, ReportsTheFirstBadRowInFileOrder) {
  // Blocks after the one with line 1400 fail at their first line, and so sooner.
  const std::string lines = LongLines(3000, [](int line) {
    return absl::StrCat(R"("prompt_ids": [1], "response_ids": [)", line < 1400 ? 2 : -line, "]");
  });
  EXPECT_THAT(Load(lines), IsRefused("rows.jsonl:1400: ", "the number -1400"));
}

}  // namespace
}  // namespace keel
