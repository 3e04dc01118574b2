#include "framework/core/base/shrunken_files.h"

#include <csignal>
#include <memory>
#include <tuple>

#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/format.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using ShrunkenFileTest = CommandTest;

void EmptyWhileReading(const fs::path& file) {
  ExitIfAMappedFileShrinks();
  Config config;
  const std::unique_ptr<DataFormat> format =
      Must(Registry<DataFormat>::Make("auto", config.Section("data")));
  for (const RowBlock& block : Must(format->Split(file))) {
    Must(block([&](const Row&) {
      fs::resize_file(file, 0);
      return absl::OkStatus();
    }));
  }
}

void RaiseBusError() {
  ExitIfAMappedFileShrinks();
  std::ignore = std::raise(SIGBUS);
}

TEST_F(ShrunkenFileTest, ADataFileThatIsEmptiedWhileItIsReadIsNamed) {
  const fs::path file = folder_.Write("my rows.jsonl", RaggedRows(100, 1));
  EXPECT_EXIT(EmptyWhileReading(file), testing::ExitedWithCode(2),
              "keel: cannot read /.*/my rows.jsonl: it was emptied or cut short");
  EXPECT_EXIT(RaiseBusError(), testing::KilledBySignal(SIGBUS), "");
}

TEST_F(ShrunkenFileTest, SoIsACacheFileThatIsEmptiedDuringTraining) {
  Command job(folder_.path(), Words("train job.toml trainer.steps=4" + Faulty("pause", 0, 2)));
  ASSERT_TRUE(Eventually([&] { return Exists(folder_ / "runs/job/fault"); }));
  for (const fs::path& file : fs::directory_iterator(folder_ / "cache/keel/tokens")) {
    fs::resize_file(file, 0);
  }
  folder_.Write("runs/job/go", "");
  const Finished finished = job.Wait();
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, testing::ContainsRegex("cannot read .*/tokens/v.*: it was emptied"));
}

}  // namespace
}  // namespace keel
