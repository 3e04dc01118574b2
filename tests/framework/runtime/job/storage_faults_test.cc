// A full disk and damaged checkpoints.

#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class StorageFaultTest : public testing::Test {
 protected:
  void ExpectToEndAsUnbroken(const TinyRun& run) const {
    const TinyRun unbroken(job_);
    Must(unbroken.Train());
    EXPECT_EQ(NumbersOf(run.log()), NumbersOf(unbroken.log()));
    EXPECT_TRUE(Identical(run.weights(), unbroken.weights()));
  }

  TinyJob job_{RaggedRows(8, 1),
               "trainer.steps=7 trainer.global_batch=3 checkpoint.every=2 dp=2 zero=1"};
};

TEST_F(StorageFaultTest, AFullDiskEndsTheRunAndSparesEarlierCheckpoints) {
  const TinyRun run(job_);
  const absl::Status full = run.Train("checkpoint.keep=1", -1, [&](int rank, int64_t step) {
    if (rank != 0 || step != 4) return;
    Must(CreateFolders(PartialCheckpoint(run.path(), 4)));
    fs::create_symlink("/dev/full", PartialCheckpoint(run.path(), 4) / "shard-00001.safetensors");
  });
  EXPECT_THAT(full.message(), AllOf(HasSubstr("the checkpoint of step 4 was not saved"),
                                    HasSubstr("No space left on device")));
  EXPECT_THAT(ListCheckpoints(run.path()), ElementsAre(2));
  EXPECT_FALSE(Exists(PartialCheckpoint(run.path(), 4)));
  Must(run.Train());
  ExpectToEndAsUnbroken(run);
}

void Truncate(const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 1); }
void Remove(const fs::path& file) { fs::remove(file); }
void FlipABit(const fs::path& file) {
  std::string bytes = Must(ReadFile(file));
  bytes[bytes.size() - 9] ^= 1;
  Must(WriteFile(file, bytes));
}

TEST_F(StorageFaultTest, ADamagedCheckpointIsPassedOverWithAWarning) {
  const std::vector<std::tuple<void (*)(const fs::path&), std::string, std::string>> cases = {
      {Truncate, "shard-00001.safetensors", "were written"},
      {FlipABit, "shard-00000.safetensors", "is altered"},
      {Remove, "shard-00001.safetensors", "is missing"},
      {FlipABit, "model_files/config.json", "is altered"},
      {FlipABit, "manifest.json", "altered"},
      {Remove, "manifest.json", "No such file"}};
  for (const auto& [damage, file, reason] : cases) {
    const TinyRun run(job_);
    run.TrainThrough(4);
    damage(CheckpointFolder(run.path(), 4) / file);
    testing::internal::CaptureStderr();
    const absl::Status resumed = run.Train();
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                AllOf(HasSubstr("warning    the checkpoint of step 4 is damaged"), HasSubstr(file),
                      HasSubstr(reason), HasSubstr("resuming after step 2")));
    Must(resumed);
    ExpectToEndAsUnbroken(run);
    EXPECT_TRUE(Exists(run.path() / "attempt-1/step-000004"));
  }
}

TEST_F(StorageFaultTest, WithNoWholeCheckpointTheRunDoesNotStartAgain) {
  const TinyRun run(job_);
  run.TrainThrough(4);
  for (const int64_t step : {2, 4})
    Truncate(CheckpointFolder(run.path(), step) / "shard-00000.safetensors");
  EXPECT_THAT(run.Train(), IsRefused("no checkpoint in", "is whole"));
  EXPECT_EQ(run.log().size(), 4);
}

}  // namespace
}  // namespace keel
