// A job whose run folder is removed leaves alone whatever takes its place.

#include <ATen/ATen.h>

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/snapshot.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

constexpr const char* kLostFolder = "is no longer this job's run folder";

// A subfolder is listed too, with no contents.
std::map<fs::path, std::string> EverythingIn(const fs::path& folder) {
  std::map<fs::path, std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    found[entry.path()] = entry.is_directory() ? "" : Must(ReadFile(entry.path()));
  return found;
}

class LostFolderTest : public testing::TestWithParam<std::string> {};

// The folder changes hands in step 2. Each case has something else to write after that step.
TEST_P(LostFolderTest, TheSecondJobsFilesAreUntouched) {
  const TinyJob job(RaggedRows(8, 1), "trainer.global_batch=2");
  const TinyRun run(job);
  std::map<fs::path, std::string> second_jobs;
  int64_t last_step = 0;
  const absl::Status first = run.Train(GetParam(), -1, [&](int rank, int64_t step) {
    if (rank != 0) return;
    last_step = step;
    if (step != 2) return;
    fs::remove_all(run.path());
    Must(run.Train("run.seed=1"));
    Must(CreateFolders(run.path() / "profile"));  // As if the second job had been profiled too.
    second_jobs = EverythingIn(run.path());
  });
  EXPECT_THAT(first.message(), testing::HasSubstr(kLostFolder));
  EXPECT_FALSE(IsInputError(first));
  EXPECT_EQ(last_step, 2);
  EXPECT_TRUE(EverythingIn(run.path()) == second_jobs);
}
INSTANTIATE_TEST_SUITE_P(
    Jobs, LostFolderTest,
    testing::Values(
        "trainer.steps=9 checkpoint.every=2 checkpoint.keep=1 dp=2", "trainer.steps=2",
        "trainer.steps=2 checkpoint.keep=0", "trainer.steps=9 run.profile=true run.profile_step=2",
        "trainer.steps=9 loss.name=dpo trainer.name=test_poisoning trainer.poisoned=[2]"));

TEST(LostFolderSnapshotTest, ACheckpointDoesNotBringBackAFolderThatWasMoved) {
  const TestFolder folder;
  const RunLock lock = Must(RunLock::Take(folder / "run"));
  fs::rename(folder / "run", folder / "moved");
  Snapshot snapshot;
  snapshot.tensors["weights/only"] = at::ones({2});
  const absl::Status written = snapshot.Write(folder / "run", lock.owner(), 1, Group());
  EXPECT_THAT(written.message(), testing::HasSubstr(kLostFolder));
  EXPECT_FALSE(Exists(folder / "run"));
}

}  // namespace
}  // namespace keel
