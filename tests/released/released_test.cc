// Runs the plugin and the configs of an earlier release. README.md says what they are.

#include <set>

#include "framework/core/base/digest.h"
#include "framework/core/base/text.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

constexpr std::string_view kRelease = "tests/released/07a362e";

std::set<fs::path> FilesIn(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.insert(entry.path().lexically_relative(folder));
  }
  return files;
}

class ReleasedTest : public CommandTest {
 protected:
  ReleasedTest() {
    fs::copy(kRelease, folder_.path(), fs::copy_options::recursive);
    fs::copy(fs::read_symlink("/proc/self/exe").parent_path() / "../lib/libkeel_test_released.so",
             folder_ / "plugin.so");
  }
};

TEST_F(ReleasedTest, EachConfigTrainsToTheNumbersOfItsRelease) {
  for (const fs::path& config : FilesIn(folder_ / "train")) {
    const std::string name = config.stem();
    MustKeel("train train/" + config.string());
    EXPECT_TRUE(WithinTheBound(MetricsOf("runs/" + name),
                               Must(ReadMetrics(folder_ / ("expected/" + name + ".jsonl")))))
        << name;
  }
  EXPECT_EQ(Must(ReadFile(folder_ / "runs/plugin_modules/last_loss.txt")),
            ExactNumber(MetricsOf("runs/plugin_modules").back().At("loss")));
}

TEST_F(ReleasedTest, TheConfigsThatCannotRunHereAreAccepted) {
  for (const fs::path& config : FilesIn(folder_ / "plan")) {
    EXPECT_THAT(MustKeel("plan plan/" + config.string() + " --ranks 2 --memory 8GB"),
                testing::HasSubstr("dp=2"));
  }
}

TEST_F(ReleasedTest, NoFileHasBeenEdited) {
  Digest digest;
  for (const fs::path& file : FilesIn(kRelease))
    digest.Add(file.string()).Add(Must(ReadFile(kRelease / file)));
  EXPECT_EQ(digest.Hex(), "6bae5d5d21ccf1bc975f9f49e6e19195") << "see tests/released/README.md";
}

}  // namespace
}  // namespace keel
