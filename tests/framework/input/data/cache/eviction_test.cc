#include "framework/input/data/cache/eviction.h"

#include <chrono>
#include <string>
#include <vector>

#include "framework/input/data/cache/cache.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

class EvictionTest : public testing::Test {
 protected:
  static std::string NameOfEntry(char digit) {
    return absl::StrCat("tokens/v", kEntryFormat, "-", std::string(32, digit));
  }

  void SetAge(const std::string& name, int hours) const {
    fs::last_write_time(folder_ / name,
                        fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }

  void WriteOld(const std::string& name, int hours, size_t bytes = 0) const {
    folder_.Write(name, std::string(bytes, 'x'));
    SetAge(name, hours);
  }

  // Writes an entry of 1,000 bytes that was made long ago, and last used `hours` ago.
  void WriteEntry(char digit, int hours) const {
    WriteOld(NameOfEntry(digit), 9000, 1000);
    WriteOld(NameOfEntry(digit) + ".lock", hours);
  }

  std::string DigitsOfEntries() const {
    std::string digits;
    for (char digit = '0'; digit <= '9'; ++digit) {
      if (Exists(folder_ / NameOfEntry(digit))) digits += digit;
    }
    return digits;
  }

  TestFolder folder_;
};

TEST_F(EvictionTest, RemovesTheLeastRecentlyUsedButNothingFromTheLastDay) {
  WriteEntry('1', 30);
  WriteEntry('2', 50);
  WriteEntry('3', 23);
  WriteEntry('4', 40);
  EXPECT_EQ(EvictFromCache(folder_.path(), 4000), 0);
  EXPECT_EQ(EvictFromCache(folder_.path(), 2500), 2000);
  EXPECT_EQ(DigitsOfEntries(), "13");
  EXPECT_FALSE(Exists(folder_ / (NameOfEntry('2') + ".lock")));
  EXPECT_TRUE(Exists(folder_ / (NameOfEntry('1') + ".lock")));
  EXPECT_EQ(EvictFromCache(folder_.path(), 0), 1000);
  EXPECT_EQ(DigitsOfEntries(), "3");
}

TEST_F(EvictionTest, RemovesOldLeftoversAndNoFileOfTheUsers) {
  const std::string hex(32, 'a');
  const std::vector<std::string> gone = {NameOfEntry('1') + ".partial-node.example-0.index",
                                         NameOfEntry('1') + ".lock", "digests/" + hex,
                                         "digests/content-" + hex};
  const std::vector<std::string> kept = {"tokens/v2-mine.bin", NameOfEntry('2') + ".backup",
                                         "digests/table-7", hex};
  for (const std::string& name : gone) WriteOld(name, 9000);
  for (const std::string& name : kept) WriteOld(name, 9000, 10);
  const fs::path being_written = folder_.Write(NameOfEntry('3') + ".partial-node-0", "");
  EvictFromCache(folder_.path(), 0);
  for (const std::string& name : gone) EXPECT_FALSE(Exists(folder_ / name)) << name;
  for (const std::string& name : kept) EXPECT_TRUE(Exists(folder_ / name)) << name;
  EXPECT_TRUE(Exists(being_written));
}

TEST_F(EvictionTest, ANewEntryEvictsOthersButNotOneThatAJobHasOpened) {
  const TokenCache cache = Must(TokenCache::In(folder_.path(), 1));
  std::vector<std::string> notes;
  const auto get = [&](char digit) {
    Must(
        cache.Get(std::string(32, digit), [](const PartSink&) { return absl::OkStatus(); }, notes));
  };
  get('1');
  get('2');
  for (const char digit : {'1', '2'}) SetAge(NameOfEntry(digit) + ".lock", 50);
  get('2');
  for (const char digit : {'1', '2'}) SetAge(NameOfEntry(digit), 50);
  EXPECT_THAT(notes, testing::IsEmpty());
  get('3');
  EXPECT_EQ(DigitsOfEntries(), "23");
  EXPECT_THAT(notes, testing::ElementsAre(testing::HasSubstr("over its limit of 1 B")));
}

}  // namespace
}  // namespace keel
