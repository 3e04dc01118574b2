#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;

class CsvTest : public FormatTest {
 protected:
  void SetUp() override { Must(Use("csv")); }
  absl::StatusOr<RowTexts> Load(std::string_view text) { return Read("rows.csv", text); }
};

TEST_F(CsvTest, GivesTheSameRowsHoweverItWasSaved) {
  for (const std::string_view text : {
           "Q,a\n\"x,\n\"\"y\"\"\",1\nz,\n",
           "\xEF\xBB\xBFQ,a\r\n\"x,\r\n\"\"y\"\"\",1\r\nz,",
           "Q,a\r\"x,\r\"\"y\"\"\",1\rz,\r",
           "\n,\nQ;a\n\n\"x,\n\"\"y\"\"\";1\n  \nz;\n;\n\"\";\"\"\n",
           "\"Q\"\t\"a\"\n\"x,\n\"\"y\"\"\"\t\"1\"\n\"z\"\t\n",
           "sep=|\r\nQ|a\n\"x,\n\"\"y\"\"\"|1\nz|\n",
           "a, Q\n1, \"x,\n\"\"y\"\"\"\n, z\n",
           ",Q ,a ,\n0,\"x,\n\"\"y\"\"\" ,1,\n1,z,,\n",
       }) {
    EXPECT_THAT(Must(Load(text)),
                ElementsAre(R"({"Q":"x,\n\"y\"","a":"1"})", R"({"Q":"z","a":null})"))
        << text;
    EXPECT_TRUE(all_text_);
  }
}

TEST_F(CsvTest, KeepsSpacesAndInnerQuotesOfUnquotedCells) {
  EXPECT_THAT(Must(Load("a,b\n5\" nail , 4\n")), ElementsAre(R"({"a":"5\" nail ","b":" 4"})"));
  EXPECT_THAT(Must(Load("a,b\n")), ElementsAre());
  EXPECT_THAT(Must(Load("")), ElementsAre());
}

TEST_F(CsvTest, ChoosesTheSeparator) {
  EXPECT_THAT(Must(Load("\"a,b\";c\n1,5;2")), ElementsAre(R"({"a,b":"1,5","c":"2"})"));
  EXPECT_THAT(Load("a;b\tc\n"), IsRefused("rows.csv:1: ", "set data.separator"));
  Must(Use("csv", {"separator=tab"}));
  EXPECT_THAT(Must(Load("a,b\tc\n1\t2")), ElementsAre(R"({"a,b":"1","c":"2"})"));
  Must(Use("tsv"));
  EXPECT_THAT(Must(Load("a,b\tc\n1\t2")), ElementsAre(R"({"a,b":"1","c":"2"})"));
  EXPECT_THAT(Must(Load("a\n1, 2")), ElementsAre(R"({"a":"1, 2"})"));
  EXPECT_THAT(Use("csv", {"separator=ab"}), IsRefused("data.separator", "one punctuation mark"));
}

TEST_F(CsvTest, NamesTheLineOfWhatIsWrong) {
  EXPECT_THAT(Load("a,b\n\"1\n\",2\n3\n"),
              IsRefused("rows.csv:4: ", "1 cell and the header has 2"));
  EXPECT_THAT(Load("Export\n\na,b\n"), IsRefused("rows.csv:3: ", "no title above"));
  EXPECT_THAT(Load("\na,b, a\n"), IsRefused("rows.csv:2: ", "\"a\" more than once"));
  EXPECT_THAT(Load("a,b\n1,2\n3,\"4\n5,6\n"), IsRefused("rows.csv:3: ", "never closed"));
  EXPECT_THAT(Load("a,b\n\"Hi\" I said,2\n"),
              IsRefused("rows.csv:2: ", "follows the closing quote"));
  EXPECT_THAT(Load("a,b\n1,caf\xE9\n"), IsRefused("rows.csv:2: ", "Windows-1252"));
}

TEST_F(CsvTest, NeverCutsABlockInsideQuotes) {
  const std::string cell = absl::StrCat("\"", std::string(1000, 'x'), "\n1,2\n\"");
  std::string text = "a,b\n";
  for (int row = 0; row < 600; ++row) absl::StrAppend(&text, row, ",", cell, "\n");
  EXPECT_EQ(Must(Load(text)).size(), 600);
  EXPECT_EQ(blocks_, 2);
  EXPECT_THAT(RefuseRow(folder_ / "rows.csv", 600), IsRefused("rows.csv:1799: no"));
}

TEST_F(CsvTest, ReadsBackRandomTablesAndSurvivesDamage) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::string separator = dice.Pick({",", ";", "\t"});
    const auto written = [&](const std::string& cell) {
      const bool plain = !cell.empty() && cell.find_first_of(separator + "\"\n") == cell.npos;
      if (plain && dice.Below(2) == 0) return cell;
      return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
    };
    std::string text = absl::StrJoin({written("a"), written("b"), written("c")}, separator);
    RowTexts rows;
    for (size_t left = dice.Below(5); left > 0; --left) {
      const Json row = {{"a", dice.Text()}, {"b", dice.Text() + "x"}, {"c", dice.Text()}};
      rows.push_back(row.dump());
      text += "\n" +
              absl::StrJoin({written(row["a"]), written(row["b"]), written(row["c"])}, separator);
    }
    text += dice.Pick({"", "\n"});
    text = absl::StrReplaceAll(text, {{"\n", dice.Pick({"\n", "\r\n", "\r"})}});
    ASSERT_EQ(Must(Load(text)), rows) << text;
    if (const auto damaged = Load(dice.Damage(text)); !damaged.ok()) {
      ASSERT_THAT(damaged, IsRefused("rows.csv"));
    }
  }
}

}  // namespace
}  // namespace keel
