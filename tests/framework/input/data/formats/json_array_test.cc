#include <nlohmann/json.hpp>

#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;

class JsonArrayTest : public FormatTest {
 protected:
  void SetUp() override { Must(Use("json")); }
  absl::StatusOr<RowTexts> Load(std::string_view text) { return Read("rows.json", text); }
};

Json RandomObject(Dice& dice, int depth) {
  Json object = Json::object();
  for (size_t left = dice.Below(4); left > 0; --left) {
    const size_t kind = dice.Below(depth < 2 ? 4 : 2);
    Json& value = object[dice.Text()];
    if (kind == 0) value = dice.Text();
    if (kind == 1) value = dice.Below(100);
    if (kind == 2) value = RandomObject(dice, depth + 1);
    if (kind == 3) value = Json::array({nullptr, RandomObject(dice, depth + 1)});
  }
  return object;
}

RowTexts TextsOf(const Json& rows) {
  RowTexts texts;
  for (const Json& row : rows) texts.push_back(row.dump());
  return texts;
}

TEST_F(JsonArrayTest, AcceptsEmptyArraysAndAFinalComma) {
  EXPECT_THAT(Must(Load(" [\r\n] ")), ElementsAre());
  EXPECT_THAT(Must(Load("[{}, {\"a\": 1},\n]")), ElementsAre("{}", R"({"a":1})"));
}

TEST_F(JsonArrayTest, NamesWhatIsWrong) {
  EXPECT_THAT(Load("{}\n{}"), IsRefused("rows.json", "no JSON array"));
  EXPECT_THAT(Load("[{}, {}"), IsRefused("rows.json", "cut short"));
  EXPECT_THAT(Load("[{}, {\"a\": [1]"), IsRefused("rows.json:1: row 2: ", "end of input"));
  EXPECT_THAT(Load("[{}]\n[{}]"), IsRefused("rows.json:1: row 1: ", "the file goes on"));
  EXPECT_THAT(Load("[\n{},\n{}\n{}]"), IsRefused("rows.json:3: row 2: ", "A comma must"));
  EXPECT_THAT(Load("[{},,{}]"), IsRefused("row 2: not valid JSON"));
  EXPECT_THAT(Load("[{}, [1]]"), IsRefused("row 2: expected a JSON object, found array"));
  EXPECT_THAT(Load("[{\"a\": \"\xE9\"}]"), IsRefused("row 1: ", "Windows-1252"));
  EXPECT_THAT(Load("[{\"a\": NaN}]"), IsRefused("row 1: ", "JSON has no NaN"));
  EXPECT_THAT(Load("[// note\n{}]"), IsRefused("row 1: ", "no comments"));
}

TEST_F(JsonArrayTest, NumbersRowsAcrossBlocks) {
  std::string text = "[";
  for (int row = 0; row < 700; ++row) absl::StrAppend(&text, "{},", std::string(1000, ' '));
  EXPECT_EQ(Must(Load(text + R"({"a": 1, "a": 2}])")).size(), 701);
  EXPECT_EQ(blocks_, 2);
  EXPECT_THAT(repeated_keys_, ElementsAre("a"));
  EXPECT_THAT(RefuseRow(folder_ / "rows.json", 650), IsRefused("rows.json:1: row 650: no"));
}

TEST_F(JsonArrayTest, AgreesWithParsingTheWholeFile) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Json rows = Json::array();
    for (size_t left = dice.Below(5); left > 0; --left) rows.push_back(RandomObject(dice, 0));
    const std::string text = rows.dump(seed % 3 - 1, ' ', /*ensure_ascii=*/seed % 2 == 0);
    ASSERT_EQ(Must(Load(text)), TextsOf(rows));

    const std::string damaged = dice.Damage(text);
    const Json whole = Json::parse(damaged, nullptr, /*allow_exceptions=*/false);
    if (whole.is_array() && std::ranges::all_of(whole, &Json::is_object)) {
      ASSERT_EQ(Must(Load(damaged)), TextsOf(whole));
    } else if (!damaged.empty()) {
      ASSERT_THAT(Load(damaged), IsRefused("rows.json")) << damaged;
    }
  }
}

TEST_F(JsonArrayTest, AFileMayHoldOneObject) {
  for (const char* format : {"json", "auto"}) {
    Must(Use(format));
    for (const char* text :
         {"{\n  \"a\": [\n    {\"b\": \"}\"}\n  ]\n}", "{\"a\": [{\"b\": \"}\"}]}\n",
          "\r\n{\"a\": [\r\n{\"b\": \"}\"}]}\r\n"}) {
      EXPECT_THAT(Must(Load(text)), ElementsAre(R"({"a":[{"b":"}"}]})")) << format << text;
    }
  }
}

TEST_F(JsonArrayTest, PrettyPrintedRowsMayFollowEachOther) {
  Must(Use("auto"));
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Json rows = Json::array();
    std::string text;
    for (size_t left = 1 + dice.Below(4); left > 0; --left) {
      Json row = RandomObject(dice, 0);
      row["id"] = left;  // An empty object would be printed on one line.
      absl::StrAppend(&text, row.dump(seed % 3), dice.Pick({"", "\n", " \r\n\r\n"}));
      rows.push_back(row);
    }
    ASSERT_EQ(Must(Load(text)), TextsOf(rows));
  }
}

TEST_F(JsonArrayTest, NamesWhatIsWrongWithPrettyPrintedRows) {
  Must(Use("auto"));
  EXPECT_THAT(Load("{\n}\n{\n\"a\": \"b"), IsRefused("rows.json:3: row 2: not valid JSON"));
  EXPECT_THAT(Load("{\n\"a\": 1,\n}"), IsRefused("rows.json:1: row 1: ", "the row's line 3"));
  EXPECT_THAT(Load("{\n},\n{\n}"), IsRefused("rows.json:2: row 2: ", "inside [ and ]"));
  EXPECT_THAT(Load("{\"a\": 1\n{\"a\": 2}\n"), IsRefused("rows.json:1: not valid", "cut short"));
  EXPECT_THAT(RefuseRow(Write("rows.json", "{\n\"rows\": [{}]\n}\n"), 1),
              IsRefused("row 1: no", "read as one row"));
  EXPECT_THAT(RefuseRow(Write("rows.json", "{\n}\n{\n}"), 2).message(),
              testing::EndsWith("rows.json:3: row 2: no"));
}

}  // namespace
}  // namespace keel
