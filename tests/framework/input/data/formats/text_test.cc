// Plain text, the encodings that all text formats share, and the choice of a format.
#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using std::string_view_literals::operator""sv;
using testing::ElementsAre;

using PlainTextTest = FormatTest;
using TextFileTest = FormatTest;
using AutoFormatTest = FormatTest;

// One gzip member that stores up to 255 bytes as they are.
std::string Gzipped(std::string_view text, std::string_view crc) {
  const auto size = static_cast<char>(text.size());
  return absl::StrCat("\x1F\x8B\x08\0\0\0\0\0\0\x03\x01"sv,
                      std::string{size, 0, static_cast<char>(~size), '\xFF'}, text, crc,
                      std::string{size, 0, 0, 0});
}

TEST_F(PlainTextTest, ADocumentIsALineAParagraphOrAFile) {
  for (const std::string_view text : {" a\nb\n \nc", "\r\n a\r\nb\r \r\nc\r\n\r\n"}) {
    Must(Use("text"));
    EXPECT_THAT(Must(Read("t", text)),
                ElementsAre(R"({"text":" a"})", R"({"text":"b"})", R"({"text":"c"})"));
    Must(Use("text", {"document=paragraph"}));
    EXPECT_THAT(Must(Read("t", text)), ElementsAre(R"({"text":" a\nb"})", R"({"text":"c"})"));
    Must(Use("text", {"document=file"}));
    EXPECT_THAT(Must(Read("t", text)), ElementsAre(R"({"text":" a\nb\n \nc"})"));
  }
}

TEST_F(PlainTextTest, RefusesAnotherCodePage) {
  EXPECT_THAT(Read("t.txt", "a\n\x93so\x94"), IsRefused("t.txt:2: ", "\\x93so", "Windows-1252"));
}

TEST_F(TextFileTest, ConvertsUtf16) {
  const RowTexts expected = {R"({"text":"aé🙂"})"};
  EXPECT_EQ(Must(Read("t.txt", "\xFF\xFE\x61\0\xE9\0\x3D\xD8\x42\xDE\r\0\n\0"sv)), expected);
  EXPECT_EQ(Must(Read("t.txt", "\xFE\xFF\0\x61\0\xE9\xD8\x3D\xDE\x42"sv)), expected);
  EXPECT_THAT(Must(Read("t.txt", "\xFF\xFE")), ElementsAre());
  EXPECT_THAT(Read("t.txt", "\xFF\xFE\x61"), IsRefused("t.txt", "UTF-16", "cut short"));
  EXPECT_THAT(Read("t.txt", "\xFF\xFE\x3D\xD8\x61\0"sv), IsRefused("UTF-16", "damaged at byte 2"));
  EXPECT_THAT(Read("t.txt", "a\0b\0"sv), IsRefused("UTF-16"));
}

TEST_F(TextFileTest, ConvertsASurrogatePairThatLiesAcrossTwoPieces) {
  constexpr int kLetters = (1 << 19) - 1;  // The decoder takes 2^19 units at a time.
  std::string bytes = "\xFF\xFE";
  for (int i = 0; i < kLetters; ++i) bytes += "a\0"sv;
  EXPECT_THAT(Must(Read("t.txt", bytes + "\x3D\xD8\x42\xDE")),
              ElementsAre(absl::StrCat(R"({"text":")", std::string(kLetters, 'a'), R"(🙂"})")));
}

TEST_F(TextFileTest, UnpacksEveryMemberOfAGzipFileAndLeavesNothing) {
  const RowTexts expected = Must(ReadPath(Fixture("rows.jsonl")));
  const std::string padded = Must(ReadFile(Fixture("rows.jsonl.gz"))) + std::string(9, '\0');
  const TestFolder scratch;
  const ScopedVariable temporary("TMPDIR", scratch.path());
  EXPECT_EQ(Must(ReadPath(Fixture("rows.jsonl.gz"))), expected);
  EXPECT_EQ(Must(Read("rows.jsonl", padded)), expected);
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST_F(TextFileTest, RefusesGzipThatIsCutOrDamaged) {
  const std::string packed = Gzipped("123456789", "\x26\x39\xF4\xCB");  // CRC-32's check value.
  EXPECT_THAT(Must(Read("t.TXT.GZ", packed)), ElementsAre(R"({"text":"123456789"})"));
  for (size_t size = 2; size < packed.size(); ++size) {
    EXPECT_THAT(Read("t.txt.gz", packed.substr(0, size)), IsRefused("t.txt.gz", "cut short"));
    EXPECT_THAT(Read("t.txt.gz", packed + packed.substr(0, size)), IsRefused("cut short"));
  }
  EXPECT_THAT(Read("t.txt.gz", Gzipped("123456789", "oops")), IsRefused("gzip data is damaged"));
  EXPECT_THAT(Read("t.txt.gz", packed + "more"), IsRefused("gzip data is damaged"));
}

TEST_F(TextFileTest, UnpacksZstdAndRefusesItCutOrDamaged) {
  // What `printf '123456789\n' | zstd` writes. Its last four bytes are a checksum.
  const std::string packed(
      "\x28\xB5\x2F\xFD\x04\x58\x51\x00\x00"
      "123456789\n\xDD\xC0\x98\xB1"sv);
  const std::string row = R"({"text":"123456789"})";
  EXPECT_THAT(Must(Read("t.txt.zst", packed + packed)), ElementsAre(row, row));
  for (size_t size = 4; size < packed.size(); ++size) {
    EXPECT_THAT(Read("t.txt.zst", packed.substr(0, size)), IsRefused("zstd data is cut short"));
  }
  std::string damaged = packed;
  damaged[damaged.find('5')] = '6';
  EXPECT_THAT(Read("t.txt.zst", damaged), IsRefused("t.txt.zst", "zstd data is damaged"));
}

TEST_F(TextFileTest, StopsUnpackingAtTheLimitOnARow) {
  // Each zstd block repeats "a" 2^17 times. The frame has no end, so reading it all would be
  // reported as "cut short".
  std::string endless("\x28\xB5\x2F\xFD\0\x58"sv);
  for (size_t size = 0; size < 2 * kLongestRowBytes; size += 1 << 17) endless += "\x02\0\x10\x61"sv;
  EXPECT_THAT(Read("r.jsonl.zst", endless), IsRefused("r.jsonl.zst", "limit of 256"));
}

TEST_F(AutoFormatTest, ChoosesByNameAndContents) {
  const RowTexts expected = {R"({"a":"1"})"};
  for (const char* name : {"r.jsonl", "r.JSON", "r", "r.jsonl.00", "r.csv"}) {
    EXPECT_EQ(Must(Read(name, "\n{\"a\": \"1\"}\n")), expected) << name;
  }
  for (const char* name : {"r.jsonl", "r.json", "r"}) {
    EXPECT_EQ(Must(Read(name, " [{\"a\": \"1\"}]\n")), expected) << name;
  }
  EXPECT_EQ(Must(Read("r.CSV", "a\n1")), expected);
  EXPECT_THAT(Must(Read("r.tsv", "a\n1,2")), ElementsAre(R"({"a":"1,2"})"));
  EXPECT_THAT(Must(Read("r.txt", "[1] a")), ElementsAre(R"({"text":"[1] a"})"));
}

TEST_F(AutoFormatTest, TakesTheOptionsOfAllFormats) {
  Must(Use("auto", {"separator=|", "document=file"}));
  EXPECT_THAT(Must(Read("r.csv", "a|b\n1|2")), ElementsAre(R"({"a":"1","b":"2"})"));
  EXPECT_THAT(Must(Read("r.txt", "a\nb")), ElementsAre(R"({"text":"a\nb"})"));
}

TEST_F(AutoFormatTest, SaysWhyItCannotRead) {
  EXPECT_THAT(Read("r.dat", "a,b\n1,2"), IsRefused("r.dat", "set data.format"));
  EXPECT_THAT(Read("r.txt", "{\"a\": 1}\n"), IsRefused("r.txt", "starts with a JSON object"));
  EXPECT_THAT(Read("r.csv", "PK\x03\x04"), IsRefused("zip", "xlsx"));
  EXPECT_THAT(Read("r.txt", "\xFF\xFE\0\0"sv), IsRefused("UTF-32"));
  EXPECT_THAT(Read("r.txt", "BZh91AY&SY"), IsRefused("bzip2"));
  for (const char* name : {"r.jsonl", "r.txt", "r.parquet"}) {
    EXPECT_THAT(Read(name, "version https://git-lfs.github.com/spec/v1\n"), IsRefused("Git LFS"));
  }
}

}  // namespace
}  // namespace keel
