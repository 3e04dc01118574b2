#include <atomic>
#include <thread>

#include <nlohmann/json.hpp>

#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;

class ParquetTest : public FormatTest {
 protected:
  void SetUp() override { Must(Use("parquet")); }
};

std::vector<int> NumbersOf(const RowBlock& block) {
  std::vector<int> numbers;
  Must(block([&](const Row& row) {
    numbers.push_back(row.fields["n"]);
    return absl::OkStatus();
  }));
  return numbers;
}

TEST_F(ParquetTest, IsKnownByItsStartWhateverItsName) {
  Must(Use("auto"));
  EXPECT_EQ(Must(Read("r.gz", Must(ReadFile(Fixture("rows.parquet"))))).size(), 3);
}

TEST_F(ParquetTest, GivesTheSameRowsAsJsonlWithNullsAndNestedLists) {
  const RowTexts rows = Must(ReadPath(Fixture("rows.parquet")));
  Must(Use("jsonl"));
  EXPECT_EQ(rows, Must(ReadPath(Fixture("rows.jsonl"))));
  EXPECT_EQ(rows.size(), 3);
}

TEST_F(ParquetTest, InOrderAStructHasItsSchemasOrderAndNoFieldThatOnlyOtherRowsHave) {
  std::vector<std::string> infos;
  for (const RowBlock& block : Must(format_->Split(Fixture("rows.parquet")))) {
    Must(block([&](const Row& row) {
      infos.push_back(row.in_order()["extra_info"].dump());
      return absl::OkStatus();
    }));
  }
  EXPECT_THAT(infos, ElementsAre(R"({"index":0,"question":"Café: 2 + 3 个? 🙂","checked":true})",
                                 R"({"index":-7,"checked":false})", "null"));
}

TEST_F(ParquetTest, ConvertsEachTypeOrMarksItAsBinary) {
  const std::string binary = R"({"bytes":[],"subtype":null})";
  EXPECT_THAT(
      Must(ReadPath(Fixture("types.parquet"))),
      ElementsAre(
          absl::StrCat(R"({"by_number":{"7":"z"},"category":"y","fixed_list":[1,2],)",
                       R"("half":0.5,"huge":18446744073709551615,"image":{"bytes":)", binary,
                       R"(,"path":"p"},"json":{"a":[1]},"large":"a","large_list":[1],)",
                       R"("map":{"k":1},"nothing":null,"price":)", binary,
                       R"(,"single":0.25,"view":"b","when":)", binary, "}"),
          R"({"by_number":null,"category":"x","fixed_list":[3,4],"half":-2.0,"huge":0,)"
          R"("image":null,"json":"s","large":null,"large_list":[2,3],"map":{"k":2},)"
          R"("nothing":null,"price":null,"single":null,"view":"c","when":null})"));
  EXPECT_THAT(repeated_keys_, ElementsAre("map.k"));
}

TEST_F(ParquetTest, BlocksAreSmallerThanRowGroupsAndReadInAnyOrder) {
  const std::vector<RowBlock> blocks = Must(format_->Split(Fixture("counting.parquet")));
  ASSERT_EQ(blocks.size(), 8);
  std::vector<std::vector<int>> parts;
  int next = 0;
  for (const RowBlock& block : blocks) {
    for (const int number : parts.emplace_back(NumbersOf(block))) ASSERT_EQ(number, next++);
  }
  EXPECT_EQ(next, 7000);
  for (const int i : {3, 1, 1, 7, 4, 0, 5, 2, 2}) EXPECT_EQ(NumbersOf(blocks[i]), parts[i]) << i;

  std::atomic<size_t> taken = 0;
  const auto work = [&] {
    for (size_t i = taken++; i < blocks.size(); i = taken++) {
      EXPECT_EQ(NumbersOf(blocks[i]), parts[i]);
    }
  };
  const std::jthread other(work);
  work();
}

TEST_F(ParquetTest, NamesTheRow) {
  EXPECT_THAT(RefuseRow(Fixture("counting.parquet"), 6000),
              IsRefused("counting.parquet: row 6000: no"));
}

TEST_F(ParquetTest, NamesWhatIsWrongWithAFile) {
  std::string bytes = Must(ReadFile(Fixture("counting.parquet")));
  EXPECT_THAT(Read("r.parquet", bytes.substr(0, 300)), IsRefused("r.parquet", "cut short"));
  EXPECT_THAT(Read("r.parquet", ""), IsRefused("empty"));
  EXPECT_THAT(Read("r.parquet", "PAR1"), IsRefused("r.parquet", "damaged"));
  EXPECT_THAT(Read("r.parquet", "{}"), IsRefused("does not start as Parquet"));
  EXPECT_THAT(ReadPath(Fixture("deep.parquet")), IsRefused("more than 64 levels"));
  bytes[150] ^= 1;
  EXPECT_THAT(Read("r.parquet", bytes), IsRefused("r.parquet", "damaged", "CRC"));
}

TEST_F(ParquetTest, SurvivesDamage) {
  const std::string bytes = Must(ReadFile(Fixture("rows.parquet")));
  for (int seed = 0; seed < 300; ++seed) {
    if (const auto rows = Read("r.parquet", Dice(seed).Damage(bytes)); !rows.ok()) {
      ASSERT_THAT(rows, IsRefused("r.parquet")) << seed;
    }
  }
}

}  // namespace
}  // namespace keel
