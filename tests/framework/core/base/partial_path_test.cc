#include "framework/core/base/partial_path.h"

#include <unistd.h>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

TEST(PartialPathTest, DiffersEvenWithinOneThread) {
  EXPECT_THAT(UniquePartialPath("run/model").string(), testing::StartsWith("run/model.partial-"));
  EXPECT_NE(UniquePartialPath("run/model"), UniquePartialPath("run/model"));
}

TEST(PartialPathTest, WriteFileLeavesTheDraftOfAContainerWithTheSameIds) {
  const TestFolder folder;
  const fs::path theirs = folder.Write(absl::StrCat("main.partial-", gettid()), "theirs");
  Must(WriteFile(folder / "main", "ours"));
  EXPECT_EQ(Must(ReadFile(folder / "main")), "ours");
  EXPECT_EQ(Must(ReadFile(theirs)), "theirs");
}

}  // namespace
}  // namespace keel
