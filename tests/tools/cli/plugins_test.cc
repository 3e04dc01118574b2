// Loading plugins, and `keel new-loss`. tests/install builds what that writes.

#include <absl/strings/str_replace.h>

#include "tests/support/host/command.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class PluginTest : public CommandTest {
 protected:
  PluginTest() { folder_.Write("mine.so", plugin_); }

  void ExpectRefused(const std::string& bytes, const std::string& message) {
    folder_.Write("other.so", bytes);
    const Finished run = Keel("train job.toml plugins=other.so");
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err,
                AllOf(HasSubstr("other.so"), HasSubstr(message), Not(HasSubstr("is loaded"))));
  }

  std::string plugin_ = Must(
      ReadFile(fs::read_symlink("/proc/self/exe").parent_path() / "../lib/libkeel_test_plugin.so"));
};

TEST_F(PluginTest, ItsModulesServeEveryRank) {
  const std::string out = MustKeel(
      "train job.toml plugins=[mine.so,mine.so] parallel.dp=2 trainer.steps=3 optimizer.lr=0.5 "
      "optimizer.schedule=halving log.to=greeter log.greeting=ahoy");
  EXPECT_THAT(out, HasSubstr("ahoy 0.5\nahoy 0.25\nahoy 0.125\n"));
  EXPECT_THAT(MustKeel("list logger --plugin mine.so"), HasSubstr("greeting = \"hello\""));
  EXPECT_THAT(Keel("train job.toml optimizer.schedule=halving").err,
              HasSubstr("unknown learning-rate schedule"));
}

TEST_F(PluginTest, ItsRewardScoresSamples) {
  folder_.Write("prompts.jsonl", R"({"prompt_ids": [3]})");
  EXPECT_THAT(MustKeel("generate job.toml plugins=mine.so data.train=prompts.jsonl "
                       "reward.name=count_tokens sample.max_tokens=5"),
              HasSubstr(R"("rewards":[5.0])"));
}

TEST_F(PluginTest, AnOptimizerWhoseStateCannotBeSavedIsWarnedOfAndNotResumed) {
  const std::string train = "train job.toml plugins=mine.so parallel.dp=2 trainer.steps=2 ";
  const std::string secretive = train + "optimizer.name=secretive ";
  const auto warns = [&](const std::string& arguments) {
    const Finished run = Keel(arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    return run.err.find("the optimizer has no GetState") != std::string::npos;
  };
  EXPECT_FALSE(warns(train + "run.dir=adamw"));
  EXPECT_FALSE(warns(secretive + "run.dir=unsaved checkpoint.keep=0"));
  EXPECT_TRUE(warns(secretive));
  EXPECT_THAT(Keel(secretive + "trainer.steps=3").err,
              HasSubstr("lacks the state that this optimizer keeps"));
}

TEST_F(PluginTest, OneFromAnotherBuildIsRefusedBeforeItRuns) {
  for (const std::string_view part : {":Keel ", "(headers ", "with libtorch "}) {
    std::string other = plugin_;
    other.at(other.find(part, other.find("keel-built-against")) + part.size()) = 'X';
    ExpectRefused(other, absl::StrCat(part.substr(1), "X"));
  }
  ExpectRefused(absl::StrReplaceAll(plugin_, {{"keel-built-against", "some-other-strings"}}),
                "link it with the CMake target Keel::keel");
  ExpectRefused("class Mine {};", "not a shared library");
  ExpectRefused("", "not a shared library");
  ExpectRefused(plugin_.substr(0, plugin_.size() - 100), "cut short");
  EXPECT_THAT(Keel("train job.toml plugins=absent.so").err, HasSubstr("absent.so"));
}

TEST_F(PluginTest, TwoModulesOfOneNameAreRefused) {
  folder_.Write("twin.so", plugin_);
  EXPECT_THAT(Keel("train job.toml plugins=[mine.so,twin.so] log.to=greeter").err,
              HasSubstr("two modules are registered as the logger \"greeter\""));
}

TEST_F(CommandTest, NewLossWritesAProjectAndOverwritesNothing) {
  MustKeel("new-loss soft_rank --scope sequence");
  const std::string source = Must(ReadFile(folder_ / "soft_rank/soft_rank.cc"));
  EXPECT_THAT(source, AllOf(HasSubstr("class MySoftRank : public SequenceLoss"),
                            HasSubstr("(\"soft_rank\", MySoftRank")));
  for (const char* arguments :
       {"soft_rank", "dpo", "Big", "a/b", "../up", "9lives", "x --scope epoch"}) {
    EXPECT_EQ(Keel(absl::StrCat("new-loss ", arguments)).status, 2) << arguments;
  }
  EXPECT_EQ(Must(ReadFile(folder_ / "soft_rank/soft_rank.cc")), source);
}

}  // namespace
}  // namespace keel
