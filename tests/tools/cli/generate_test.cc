// `keel generate`, and evaluation by generating.

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"

namespace keel {
namespace {

using testing::HasSubstr;

class GenerateTest : public CommandTest {
 protected:
  GenerateTest() {
    fs::copy("tests/data/tokenizer/like_smollm2", folder_ / "tokenizer");
    folder_.Write("tokenizer/chat_template.jinja",
                  "{% for m in messages %}<|start|>{{ m.content }}<|end|>\n{% endfor %}"
                  "{% if add_generation_prompt %}<|start|>{% endif %}");
    folder_.Write("text.jsonl", R"({"prompt": "<b>one</b>\n&", "response": "1"}
{"prompt": "two", "response": "2"}
)");
  }

  std::vector<Json> Generate(const std::string& arguments) const {
    std::vector<Json> rows;
    for (const std::string_view line :
         absl::StrSplit(MustKeel("generate " + arguments), '\n', absl::SkipEmpty()))
      rows.push_back(Must(ParseJsonObject(line)));
    return rows;
  }

  const std::string text_job_ =
      "job.toml model.vocab_size=463 data.tokenizer=tokenizer data.train=text.jsonl "
      "sample.max_tokens=5 ";
};

TEST_F(GenerateTest, ItsOutputTrainsAsRolloutsWithARatioOfOne) {
  const std::string job = text_job_ + "loss.name=grpo sample.temperature=0.7 ";
  folder_.Write("rollouts.jsonl", MustKeel("generate " + job +
                                           "reward.name=random sample.responses=3 parallel.dp=2"));
  MustKeel("train " + job + "data.train=rollouts.jsonl run.dir=run");
  const Metrics step = MetricsOf("run").at(0);
  EXPECT_EQ(step.At("tokens"), 30);
  EXPECT_NEAR(step.At("ppo_kl"), 0, 1e-12);
  EXPECT_GT(step.At("grad_norm"), 0.01);
}

TEST_F(GenerateTest, AnEvaluationSamplesWhatGenerateDoesAndTheReportShowsItAsText) {
  MustKeel("train " + text_job_ + "data.eval=text.jsonl reward.name=random run.dir=run");
  const std::vector<Json> rows = Generate("run --split eval data.train=rows.jsonl");
  ASSERT_EQ(rows.size(), 2);
  const double mean =
      (rows[0]["rewards"][0].get<double>() + rows[1]["rewards"][0].get<double>()) / 2;
  EXPECT_DOUBLE_EQ(MetricsOf("run").at(0).At("eval/mean_reward"), mean);
  EXPECT_DOUBLE_EQ(Must(ParseJsonObject(MustKeel("eval run parallel.tp=2")))["eval/mean_reward"],
                   mean);

  MustKeel("report run");
  EXPECT_THAT(Must(ReadFile(folder_ / "report.html")),
              HasSubstr("<td>&lt;b&gt;one&lt;/b&gt;\n&amp;</td>"));

  const Json one = Generate("run --prompt two sample.temperature=0").at(0);
  EXPECT_EQ(one["responses"], Generate("run sample.temperature=0").at(1)["responses"]);
  EXPECT_FALSE(one.contains("rewards"));
}

TEST_F(GenerateTest, AnEvaluationWithoutTheLossTakesPromptsAloneAndHasItsOwnOptions) {
  folder_.Write("prompts.jsonl", R"({"prompt": "two"})");
  const std::string train = "train " + text_job_ +
                            "data.eval=prompts.jsonl reward.name=length_penalty reward.per_token=1 "
                            "sample.eval.max_tokens=2 run.dir=run";
  EXPECT_THAT(Keel(train).err, HasSubstr("trainer.eval_loss = false"));
  EXPECT_THAT(MustKeel(train + " trainer.eval_loss=false"), HasSubstr("eval  mean_reward -2.0000"));
  EXPECT_EQ(Generate("run --split eval").at(0)["rewards"][0], -2);
  EXPECT_THAT(MustKeel("eval run sample.max_tokens=3"), HasSubstr(R"("eval/mean_reward": -3)"));
}

// The reward model's own evaluation reads the same texts as a pair.
TEST_F(GenerateTest, ARewardModelReadsTextAndChatsAsItWasTrainedTo) {
  folder_.Write("pairs.jsonl",
                R"({"prompt": "two", "system": "s", "chosen": "a", "rejected": "b"})");
  MustKeel("train " + text_job_ + "data.train=pairs.jsonl loss.name=reward run.dir=judge");
  for (const std::string chat : {"data.as_chat=false", "data.as_chat=true"}) {
    const Json row = Generate(text_job_ + chat +
                              " data.train=pairs.jsonl parallel.pp=2 sample.responses=2 "
                              "reward.name=model reward.path=judge")
                         .at(0);
    folder_.Write("sampled.jsonl", Json{{"prompt", "two"},
                                        {"system", "s"},
                                        {"chosen", row["responses"][0]},
                                        {"rejected", row["responses"][1]}}
                                       .dump());
    const Json judged =
        Must(ParseJsonObject(MustKeel("eval judge data.eval=sampled.jsonl " + chat)));
    EXPECT_NEAR(row["rewards"][0], judged["eval/chosen_reward"], 1e-12) << chat;
  }
  EXPECT_THAT(Keel("generate judge").err, HasSubstr("no logits to sample from"));
}

TEST_F(GenerateTest, WithoutATokenizerItPrintsOnlyIds) {
  folder_.Write("prompts.jsonl", R"({"prompt_ids": [3, 4]})");
  const Json row = Generate("job.toml data.train=prompts.jsonl sample.max_tokens=3").at(0);
  EXPECT_EQ(row.size(), 4);
  EXPECT_EQ(row["responses_ids"][0].size(), 3);
  EXPECT_EQ(row["finished"], Json::array({false}));
  const Finished refused = Keel("generate job.toml --split eval");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("needs data.eval"));
}

}  // namespace
}  // namespace keel
