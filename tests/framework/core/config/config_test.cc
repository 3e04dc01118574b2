#include "framework/core/config/config.h"

#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;

Config Parsed(std::string_view toml, const std::vector<std::string>& overrides = {}) {
  Config config = Must(Config::Parse(toml, "/recipes/job.toml"));
  for (const std::string& assignment : overrides) Must(config.Override(assignment));
  return config;
}

absl::Status DeclareAndCheck(Config config) {
  Options optimizer = config.Section("optimizer");
  optimizer.Positive("lr", 1e-3, "");
  optimizer.Int("warmup_steps", 0, {.min = 0}, "");
  optimizer.Numbers("betas", {0.9, 0.99}, "");
  optimizer.Choice("schedule", {"constant", "cosine"}, "");
  config.Section("data").Bool("shuffle", true, "");
  return config.Check();
}

TEST(ConfigTest, ReadsTypedValuesAndDefaults) {
  Config config = Parsed("[a]\nrate = 2\ncount = 3\non = false\nname = 'x'\nlist = ['p', 'q']");
  Options a = config.Section("a");
  EXPECT_EQ(a.Positive("rate", 1, ""), 2.0);
  EXPECT_EQ(a.Int("count", 0, {}, ""), 3);
  EXPECT_FALSE(a.Bool("on", true, ""));
  EXPECT_EQ(a.String("name", "", ""), "x");
  EXPECT_THAT(a.Strings("list", {}, ""), ElementsAre("p", "q"));
  EXPECT_EQ(a.Fraction("absent", 0.25, ""), 0.25);
  EXPECT_TRUE(config.Check().ok());
}

TEST(ConfigTest, OverridesWinAndStringsNeedNoQuotes) {
  Config config = Parsed("[a]\nrate = 2", {"a.rate=.5", "a.dir=2024-01-01", "a.tag=007", "a.n=1e3",
                                           "a.note=x = y # z", "a.quoted=\"1\"", "a.count=3 # 4",
                                           "a.to=[console, jsonl]", "a.one=console", "a.none="});
  Options a = config.Section("a");
  EXPECT_EQ(a.Positive("rate", 1, ""), 0.5);
  EXPECT_EQ(a.String("dir", "", ""), "2024-01-01");
  EXPECT_EQ(a.String("tag", "", ""), "007");
  EXPECT_EQ(a.String("n", "", ""), "1e3");
  EXPECT_EQ(a.String("note", "", ""), "x = y # z");
  EXPECT_EQ(a.String("quoted", "", ""), "1");
  EXPECT_EQ(a.String("count", "", ""), "3 # 4");
  EXPECT_THAT(a.Strings("to", {}, ""), ElementsAre("console", "jsonl"));
  EXPECT_THAT(a.Strings("one", {}, ""), ElementsAre("console"));
  EXPECT_THAT(a.Strings("none", {"x"}, ""), ElementsAre());
  EXPECT_TRUE(config.Check().ok());
}

TEST(ConfigTest, PathsStartAtWhateverGaveThem) {
  Config config = Parsed("[a]\nin_file = '../rows.jsonl'\nmodel = 'Owner/Name'\nlocal = './m'",
                         {"a.on_command_line=rows.jsonl", "a.folder=tests/support"});
  Options a = config.Section("a");
  EXPECT_EQ(a.Path("in_file", ""), "/rows.jsonl");
  EXPECT_EQ(a.Path("on_command_line", ""), fs::current_path() / "rows.jsonl");
  EXPECT_EQ(a.PathOrHubId("model", ""), "Owner/Name");
  EXPECT_EQ(a.PathOrHubId("local", ""), "/recipes/m");
  EXPECT_EQ(a.PathOrHubId("folder", ""), fs::current_path() / "tests/support");
}

TEST(ConfigTest, UnknownKeysGetASuggestion) {
  EXPECT_THAT(DeclareAndCheck(Parsed("[optimizer]\nwarmup_step = 1")),
              IsRefused("job.toml:2", "optimizer.warmup_step", "did you mean \"warmup_steps\""));
  EXPECT_THAT(DeclareAndCheck(Parsed("[optimiser]\nlr = 1")),
              IsRefused("did you mean \"optimizer.lr\""));
  EXPECT_THAT(DeclareAndCheck(Parsed("[optimiser]")), IsRefused("did you mean \"optimizer\""));
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"lr=1"})), IsRefused("did you mean \"optimizer.lr\""));
  EXPECT_THAT(DeclareAndCheck(Parsed("[optimizer]\nlearning_rate = 1")),
              IsRefused("[optimizer] takes lr, warmup_steps, betas and schedule"));
  EXPECT_TRUE(DeclareAndCheck(Parsed("[optimizer]")).ok());
}

TEST(ConfigTest, TheTopLevelIsNeverSuggestedAsASection) {
  for (const char* toml : {"[x]\nk = 1", "[x]", "x = 1"}) {
    Config config = Parsed(toml);
    config.Section("").Paths("plugins", "");
    EXPECT_THAT(DeclareAndCheck(config), IsRefused("job.toml:", "unknown key \"x",
                                                   "a config takes plugins, optimizer and data"));
  }
}

TEST(ConfigTest, ErrorsDoNotNameAFileThatIsForgotten) {
  Config config = Parsed("[data]\nshuffle = 1");
  config.ForgetFile();
  EXPECT_EQ(DeclareAndCheck(config).message(), "data.shuffle = 1 must be true or false");
}

TEST(ConfigTest, WrongTypesAndRangesAreNamed) {
  for (const char* value : {"0", "-1", "nan", "inf", "'1e-3'", "true", "[1]", "2024-01-01"}) {
    EXPECT_THAT(DeclareAndCheck(Parsed(absl::StrCat("[optimizer]\nlr = ", value))),
                IsRefused("job.toml:2: optimizer.lr = ", "must be a number above 0"));
  }
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"optimizer.warmup_steps=1.5"})),
              IsRefused("optimizer.warmup_steps = 1.5 must be an integer of at least 0"));
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"optimizer.warmup_steps=9000000000"})),
              IsRefused("must be at most"));
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"optimizer.betas=[0.9]"})), IsRefused("2 numbers"));
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"optimizer.schedule=cosin"})),
              IsRefused("did you mean \"cosine\""));
  EXPECT_THAT(DeclareAndCheck(Parsed("", {"data.shuffle=no"})), IsRefused("true or false"));
}

TEST(ConfigTest, BadFilesAndOverridesAreRefused) {
  const TestFolder folder;
  EXPECT_THAT(Config::Load(folder / "absent.toml"), IsRefused("absent.toml", "No such file"));
  EXPECT_THAT(Config::Load(folder.Write("a.toml", "x = 1\ny = \n")), IsRefused("a.toml:2"));
  EXPECT_THAT(Config::Load(folder.Write("b.toml", std::string("x\0=\0", 4))), IsRefused("UTF-16"));
  EXPECT_TRUE(Config::Load(folder.Write("d.toml", std::string("\xFF\xFE[\0x\0]\0", 8))).ok());
  EXPECT_TRUE(Config::Load(folder.Write("c.toml", "\xEF\xBB\xBF[a]\r\nx = 1\r\n")).ok());
  EXPECT_THAT(Config().Override("trainer.steps"), IsRefused("section.key=value"));
}

TEST(ConfigTest, TheResolvedConfigReadsBackTheSame) {
  const auto read = [](Config& config) {
    Options a = config.Section("a");
    return std::tuple(a.String("text", "", ""), a.Positive("rate", 0.1 + 0.2, ""),
                      a.Table("inner").Int("n", 7, {}, ""), a.Path("path", ""),
                      config.Section("").Strings("top", {"x"}, ""));
  };
  Config config = Parsed("[a]\npath = 'rows'", {"a.text=\"\\\"\\n\\u007f[é]\\\\\""});
  const auto values = read(config);
  EXPECT_EQ(std::get<0>(values), "\"\n\x7f[é]\\");
  Config again = Must(Config::Parse(config.ResolvedToml(), "/elsewhere/config.toml"));
  EXPECT_EQ(read(again), values);
  EXPECT_TRUE(again.Check().ok());
}

std::string DottedKey(int parts) {
  std::string key = "a";
  for (int i = 1; i < parts; ++i) key += ".a";
  return key;
}

TEST(ConfigTest, LimitsNestingInFilesAndOverrides) {
  const std::string key = DottedKey(20'000);
  std::string tables = "1";  // No one key is too long here.
  for (int i = 0; i < 250; ++i) tables = absl::StrCat("{", DottedKey(60), " = ", tables, "}");
  for (const std::string& line : {key + " = 1", "[" + key + "]", "[[" + key + "]]", "x = " + tables,
                                  R"(x = ['\', "\"", """a"""", '#', {)" + key + " = 1}]"}) {
    EXPECT_THAT(Config::Parse("# It's\n" + line, "job.toml"),
                IsRefused("job.toml:2: ", "more than 64 levels"));
  }
  EXPECT_THAT(Config().Override(key + "=1"), IsRefused("\"a.a.a", "more than 64 levels"));
  EXPECT_THAT(Config().Override("x=[{" + key + "=1}]"), IsRefused("more than 64 levels"));
  const std::string text = "1]\n" + key + " = [1";
  EXPECT_EQ(Parsed("", {"x=" + text}).Section("").String("x", "", ""), text);

  EXPECT_TRUE(Config::Parse(DottedKey(64) + " = 1", "job.toml").ok());
  EXPECT_THAT(Config::Parse(DottedKey(65) + " = 1", "job.toml"), IsRefused("64 levels"));
}

TEST(ConfigTest, DotsInStringsCommentsAndListsAreNotNesting) {
  const std::string dots = DottedKey(100);
  std::string numbers;
  for (int i = 0; i < 100; ++i) numbers += "[0.5], ";
  Config config = Parsed(absl::StrCat("# ", dots, "\n'", dots, R"(' = "\")", dots, "\"\n",
                                      "b = '''\n'", dots, "'''\nc = [", numbers, "]"));
  EXPECT_EQ(config.Section("").String("b", "", ""), "'" + dots);
}

}  // namespace
}  // namespace keel
