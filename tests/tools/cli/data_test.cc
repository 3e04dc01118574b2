// From files as people have them to a report, through the command.

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class DataCommandTest : public CommandTest {
 protected:
  DataCommandTest() {
    fs::copy("tests/data/peer/tied", folder_ / "tied");
    folder_.Write("tied/chat_template.jinja",
                  "{% for m in messages %}{{ m.role }}:\n{{ m.content }}{{ eos_token }}{% endfor %}"
                  "{% if add_generation_prompt %}assistant:\n{% endif %}");
    folder_.Write("text.toml",
                  "[model]\npath = 'tied'\n[run]\npeak_flops = 1\n[trainer]\nsteps = 2\n");
  }

  std::string Tokens(const std::string& settings) const {
    return MustKeel("inspect text.toml --json " + settings);
  }

  std::map<fs::path, fs::file_time_type> LargeCacheFiles() const {
    std::map<fs::path, fs::file_time_type> files;
    for (const auto& file : fs::recursive_directory_iterator(folder_ / "cache")) {
      if (file.is_regular_file() && file.file_size() > 1000)
        files[file.path()] = file.last_write_time();
    }
    return files;
  }
};

TEST_F(DataCommandTest, FormatsAndShapesOfOneExchangeGiveTheSameTokens) {
  folder_.Write(
      "chat.jsonl",
      R"({"messages": [{"role": "user", "content": "a, b"}, {"role": "assistant", "content": "c"}]})");
  folder_.Write(
      "sharegpt.json",
      R"([{"conversations": [{"from": "human", "value": "a, b"}, {"from": "gpt", "value": "c"}]}])");
  folder_.Write("plain.csv", "\xEF\xBB\xBFPrompt;Response\r\na, b;c\r\n");
  const std::string expected = Tokens("data.train=chat.jsonl");
  EXPECT_EQ(Tokens("data.train=sharegpt.json"), expected);
  EXPECT_EQ(Tokens("data.train=plain.csv data.as_chat=true"), expected);
  EXPECT_NE(Tokens("data.train=plain.csv"), expected);
}

TEST_F(DataCommandTest, ARowGivesItsTemplateVariablesAndIsToldOfUnusedKeys) {
  folder_.Write("tied/chat_template.jinja",
                "{{ lead }}" + Must(ReadFile(folder_ / "tied/chat_template.jinja")));
  const std::string turns =
      R"({"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b")";
  folder_.Write("lead.jsonl", turns + R"(}], "chat_template_kwargs": {"lead": "ahoy"}})");
  folder_.Write("id.jsonl", turns + R"(}], "id": 7})");
  EXPECT_THAT(MustKeel("inspect text.toml data.train=lead.jsonl"), HasSubstr("ahoyuser:"));
  EXPECT_THAT(Keel("inspect text.toml data.train=id.jsonl").err, HasSubstr(R"("id" (1 row))"));
  EXPECT_THAT(MustKeel("train text.toml data.train=id.jsonl"), HasSubstr(R"("id" (1 row))"));
}

TEST_F(DataCommandTest, JsonFilesKeepTheOrderOfKeysAndTheirNulls) {
  folder_.Write("tools.jinja",
                "{{ tools | tojson }}" + Must(ReadFile(folder_ / "tied/chat_template.jinja")));
  const std::string row = R"({"prompt": "a", "response": "b", "tools": [{"z": null, "a": 1}]})";
  folder_.Write("rows.jsonl", row);
  folder_.Write("rows.json", "[" + row + "]");
  for (const char* file : {"rows.jsonl", "rows.json"}) {
    EXPECT_THAT(MustKeel(absl::StrCat("inspect text.toml data.as_chat=true ",
                                      "data.chat_template=tools.jinja data.train=", file)),
                HasSubstr(R"([{"z": null, "a": 1}]user:)"));
  }
}

TEST_F(DataCommandTest, KeysOfALoggerOrFormatThatIsNotInUseDoNoHarm) {
  EXPECT_EQ(Tokens("data.train=rows.jsonl log.project=p data.format=jsonl data.separator=;"),
            Tokens("data.train=rows.jsonl"));
  EXPECT_EQ(Keel("inspect text.toml data.train=rows.jsonl log.projekt=p").status, 2);
}

TEST_F(DataCommandTest, ARewardModelIsSavedAlikeWhetherOrNotItsRowsWereCached) {
  Json config = Must(ReadJsonObject(folder_ / "tied/config.json"));
  config["pad_token_id"] = config["eos_token_id"];
  config["eos_token_id"] = 0;  // The tokenizer's end token is the pad token, and this is not.
  folder_.Write("tied/config.json", config.dump());
  folder_.Write("pairs.jsonl", R"({"prompt": "a", "chosen": "b", "rejected": "c"})");
  for (const std::string run : {"cold", "warm"}) {
    MustKeel("train text.toml data.train=pairs.jsonl loss.name=reward run.dir=" + run);
    EXPECT_TRUE(Must(ReadJsonObject(folder_ / run / "model/config.json"))["pad_token_id"].is_null())
        << run;
  }
}

TEST_F(DataCommandTest, RanksTrainOnWhatWasPreparedAndTheRunsAreReported) {
  folder_.Write("a.jsonl", Repeated(IdsRow({1}, {2}), 200));
  folder_.Write("b.jsonl", Repeated(IdsRow({1}, {2, 3, 4}), 200));
  const std::string job = "text.toml data.train=[a.jsonl,b.jsonl] data.weights=[3,1] ";
  EXPECT_THAT(MustKeel("prepare " + job + "parallel.dp=512"), HasSubstr("400 examples"));
  const auto prepared = LargeCacheFiles();
  EXPECT_EQ(prepared.size(), 2);

  MustKeel("train " + job + "parallel.dp=2 log.to=[jsonl,tensorboard] run.dir=two");
  EXPECT_EQ(LargeCacheFiles(), prepared);
  for (const Metrics& step : MetricsOf("two")) EXPECT_EQ(step.At("tokens"), 6 * 1 + 2 * 3);
  EXPECT_FALSE(fs::is_empty(folder_ / "two/tensorboard"));

  const Finished unlogged =
      Keel("train " + job + "log.to=[jsonl,wandb] log.python=no-such-python run.dir=one");
  EXPECT_EQ(unlogged.status, 0);
  EXPECT_THAT(unlogged.err, HasSubstr("no-such-python"));

  MustKeel("report one two");
  EXPECT_THAT(Must(ReadFile(folder_ / "report.html")),
              AllOf(HasSubstr("<svg"), HasSubstr("parallel.dp")));
  EXPECT_EQ(Keel("report tied").status, 2);
}

}  // namespace
}  // namespace keel
