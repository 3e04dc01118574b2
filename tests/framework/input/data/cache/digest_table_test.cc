#include "framework/input/data/cache/digest_table.h"

#include <iterator>

#include "framework/core/base/digest.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

std::string DigestOfNumber(int number) { return Digest().Add(absl::StrCat(number)).Hex(); }

TEST(DigestTableTest, ManyPairsShareABoundedNumberOfFiles) {
  const TestFolder folder;
  const DigestTable table(folder.path());
  for (int i = 0; i < 3000; ++i) table.Add(DigestOfNumber(i), DigestOfNumber(i + 1));
  for (int i = 0; i < 3000; ++i) ASSERT_EQ(table.Find(DigestOfNumber(i)), DigestOfNumber(i + 1));
  EXPECT_EQ(table.Find(DigestOfNumber(3000)), std::nullopt);
  EXPECT_LE(std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator()), 1024);
}

TEST(DigestTableTest, AFullFileForgetsItsOldestPairs) {
  const TestFolder folder;
  const DigestTable table(folder.path());
  // Keys that start alike go to the same file.
  const auto key = [](int number) { return "0000" + DigestOfNumber(number).substr(4); };
  for (int i = 0; i < 1000; ++i) {
    table.Add(key(i), DigestOfNumber(i));
    ASSERT_LE(fs::directory_iterator(folder.path())->file_size(), size_t{24} << 10);
    ASSERT_EQ(table.Find(key(std::max(i - 100, 0))), DigestOfNumber(std::max(i - 100, 0)));
  }
  EXPECT_EQ(table.Find(key(0)), std::nullopt);
}

}  // namespace
}  // namespace keel
