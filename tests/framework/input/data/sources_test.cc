#include "framework/input/data/sources.h"

#include <sys/stat.h>

#include "framework/core/config/config.h"
#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SourcesTest : public DataTest {
 protected:
  // Writes a file of one row whose prompt is `id`.
  void WriteRow(const fs::path& name, TokenId id) {
    folder_.Write(name, absl::StrCat(R"({"prompt_ids": [)", id, R"(], "response_ids": [0]})"));
  }

  // The prompts of data.train, where the config file lies in `home`.
  absl::StatusOr<std::vector<TokenId>> Prompts(std::string_view train, const fs::path& home = "") {
    Config config =
        Must(Config::Parse(absl::StrCat("data.train = ", train), folder_ / home / "job.toml"));
    const DataSettings settings = Must(DataSettings::Read(config.Section("data")));
    KEEL_ASSIGN_OR_RETURN(const LoadedData data, LoadData(settings.train, settings, rules_));
    std::vector<TokenId> prompts(data.examples.size());
    for (int i = 0; i < data.examples.size(); ++i) prompts[i] = data.examples[i].prompt[0];
    return prompts;
  }
};

TEST_F(SourcesTest, SortsAGlobsMatchesAndKeepsAListsOrder) {
  WriteRow("b.jsonl", 2);
  WriteRow("c.jsonl", 3);
  WriteRow("a.jsonl", 1);
  WriteRow(".hidden.jsonl", 9);
  WriteRow("other.rows", 4);
  EXPECT_THAT(Must(Prompts("'*.jsonl'")), ElementsAre(1, 2, 3));
  EXPECT_THAT(Must(Prompts("['other.rows', '[bc].json?']")), ElementsAre(4, 2, 3));
}

TEST_F(SourcesTest, MatchesFolders) {
  WriteRow("rows.jsonl", 1);
  WriteRow("x/rows.jsonl", 2);
  WriteRow("x/y/rows.jsonl", 3);
  WriteRow("z/other.jsonl", 9);
  EXPECT_THAT(Must(Prompts("'*/rows.jsonl'")), ElementsAre(2));
  fs::create_directory_symlink(folder_.path(), folder_ / "x/circle");
  EXPECT_THAT(Must(Prompts("'**/rows.jsonl'")), ElementsAre(1, 2, 3));
}

TEST_F(SourcesTest, TakesANameThatExistsLiterally) {
  WriteRow("run[1]/a[1].jsonl", 1);
  WriteRow("run[1]/a1.jsonl", 2);
  WriteRow("run1/a1.jsonl", 9);
  EXPECT_THAT(Must(Prompts("'a[1].jsonl'", "run[1]")), ElementsAre(1));
  EXPECT_THAT(Must(Prompts("'a?.jsonl'", "run[1]")), ElementsAre(2));
}

TEST_F(SourcesTest, RefusesWhatGivesNoRows) {
  WriteRow("shards/a.jsonl", 1);
  folder_.Write("shards/empty.jsonl", "");
  EXPECT_THAT(Must(Prompts("'shards/*'")), ElementsAre(1));
  EXPECT_THAT(Prompts("['shards/a.jsonl', 'shards/empty.jsonl']"), IsRefused("empty.jsonl has no"));
  EXPECT_THAT(Prompts("['shards/*', '*.json']"), IsRefused("no file matches ", "*.json"));
  EXPECT_THAT(Prompts("'absent.jsonl'"), IsRefused("absent.jsonl: No such file"));
  EXPECT_THAT(Prompts("[]"), IsRefused("no data file"));
  EXPECT_THAT(Prompts("['']"), IsRefused("is empty"));
}

TEST_F(SourcesTest, RefusesFoldersPipesAndBrokenLinks) {
  WriteRow("shards/a.jsonl", 1);
  EXPECT_THAT(Prompts("'shards'"), IsRefused("it is a folder", "shards/*.jsonl"));
  ASSERT_EQ(mkfifo((folder_ / "stream").c_str(), 0600), 0);
  EXPECT_THAT(Prompts("'stream'"), IsRefused("stream: it is a pipe"));
  fs::create_symlink("gone", folder_ / "shards/b.jsonl");
  EXPECT_THAT(Prompts("'shards/*'"), IsRefused("b.jsonl: No such file"));
}

TEST(DataSettingsTest, HasDefaultsAndHelpForEveryOption) {
  Config config;
  const DataSettings settings = Must(DataSettings::Read(config.Section("data")));
  EXPECT_THAT(settings.train, IsEmpty());
  EXPECT_EQ(settings.max_length, 4096);
  EXPECT_TRUE(settings.shuffle);
  EXPECT_THAT(settings.weights, IsEmpty());
  EXPECT_EQ(settings.overflow, Overflow::kTruncate);
  for (const Declaration& option : config.declarations()) EXPECT_NE(option.help, "") << option.key;
}

absl::StatusOr<DataSettings> ReadWith(Config& config, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) Must(config.Override(assignment));
  KEEL_ASSIGN_OR_RETURN(DataSettings settings, DataSettings::Read(config.Section("data")));
  KEEL_RETURN_IF_ERROR(config.Check());
  return settings;
}

TEST(DataSettingsTest, AResolvedConfigLoadsAgainWithOrWithoutWeights) {
  Config plain;
  Must(ReadWith(plain, {"data.train=['a', 'b']"}));
  Config again = Must(Config::Parse(plain.ResolvedToml(), "/job.toml"));
  EXPECT_THAT(Must(ReadWith(again, {"data.train=c"})).weights, IsEmpty());

  Must(ReadWith(plain, {"data.weights=[3, 0.5]", "data.overflow=drop"}));
  again = Must(Config::Parse(plain.ResolvedToml(), "/job.toml"));
  const DataSettings settings = Must(ReadWith(again, {}));
  EXPECT_THAT(settings.weights, ElementsAre(3, 0.5));
  EXPECT_EQ(settings.overflow, Overflow::kDrop);
  EXPECT_THAT(Must(ReadWith(again, {"data.train=c", "data.weights=none"})).weights, IsEmpty());
}

TEST(DataSettingsTest, RefusesWeightsThatDoNotFitTheSources) {
  const auto read = [](const std::string& weights) {
    Config config;
    return ReadWith(config, {"data.train=['a', 'b']", "data.weights=" + weights});
  };
  EXPECT_THAT(read("[1, 2, 3]"), IsRefused("data.weights", "a list of 2 numbers"));
  EXPECT_THAT(read("[1, 0]"), IsRefused("data.weights", "above 0"));
  EXPECT_THAT(read("3"), IsRefused("data.weights", "a number for each of data.train"));
}

TEST(DataSettingsTest, RenamesTheTextKeyButNotTheIdsKey) {
  Config config;
  Must(config.Override("data.chosen_key=good"));
  const Column chosen = Must(DataSettings::Read(config.Section("data"))).chosen;
  EXPECT_EQ(chosen.key, "good");
  EXPECT_EQ(chosen.ids_key, "chosen_ids");
  EXPECT_EQ(chosen.option, "data.chosen_key");
}

TEST(DataSettingsTest, RefusesAnUnknownFormatAndALengthWithNoRoomForATarget) {
  Config config;
  Must(config.Override("data.format=jsonll"));
  Must(config.Override("data.max_length=1"));
  EXPECT_THAT(DataSettings::Read(config.Section("data")),
              IsRefused("data.format: ", R"(did you mean "jsonl"?)"));
  EXPECT_THAT(config.CheckValues(), IsRefused("data.max_length", "at least 2"));
}

}  // namespace
}  // namespace keel
