#include <string>
#include <vector>

#include "framework/core/base/digest.h"
#include "framework/input/data/cache/cache.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

// The inner call stands for a process in another container, which has the same host name and ids.
TEST(CacheDraftTest, WithoutLocksWritersWithEqualIdsDoNotShareADraft) {
  const TestFolder folder;
  const std::string key(Digest::kHexLength, 'a');
  // A folder in the lock file's place cannot be locked.
  Must(CreateFolders(folder / "tokens" / absl::StrCat("v", kEntryFormat, "-", key, ".lock")));
  const TokenCache cache = Must(TokenCache::In(folder.path()));
  std::vector<std::string> notes;
  const auto fail = [](const PartSink&) { return RunError("the disk is full"); };
  const auto meet_another = [&](const PartSink&) {
    EXPECT_FALSE(cache.Get(key, fail, notes).ok());
    return absl::OkStatus();
  };
  EXPECT_EQ(Must(cache.Get(key, meet_another, notes)).totals().examples, 0);
}

}  // namespace
}  // namespace keel
