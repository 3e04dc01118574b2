#include "framework/output/run_folder/run_folder.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

// The inner call stands for a process in another container, which has the same process id.
TEST(PublishFolderTest, WritersWithEqualIdsDoNotShareADraft) {
  const TestFolder folder;
  Must(PublishFolder(folder / "model", [&](const fs::path& ours) {
    Must(WriteFile(ours / "weights", "ours"));
    const auto fail = [](const fs::path&) { return RunError("the disk is full"); };
    EXPECT_FALSE(PublishFolder(folder / "model", fail).ok());
    return absl::OkStatus();
  }));
  EXPECT_EQ(Must(ReadFile(folder / "model/weights")), "ours");
}

}  // namespace
}  // namespace keel
