// Runs with a scalar head are saved whole, and load again.

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"

namespace keel {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(CommandTest, ARewardModelStartsFromALanguageModelAndIsSavedAsAClassifier) {
  MustKeel("train job.toml run.dir=sft");
  const std::string reward = "job.toml loss.name=reward data.eval=rows.jsonl ";
  EXPECT_THAT(MustKeel("train " + reward +
                       "model.path=sft run.dir=rm trainer.steps=12 parallel.tp=2 parallel.pp=2"),
              HasSubstr("gets a new one"));
  const Metrics last = MetricsOf("rm").back();
  EXPECT_EQ(last.At("eval/accuracy"), 1);

  const Json config = Must(ReadJsonObject(folder_ / "rm/model/config.json"));
  EXPECT_EQ(config["architectures"][0], "LlamaForSequenceClassification");
  EXPECT_EQ(config["id2label"].size(), 1);
  EXPECT_THAT(Must(ReadFile(folder_ / "rm/model/model.safetensors")), Not(HasSubstr("lm_head")));

  const Finished again = Keel("eval " + reward + "model.path=rm");
  EXPECT_THAT(again.err, Not(HasSubstr("gets a new one")));
  EXPECT_NEAR(Json::parse(again.out)["eval/margin"].get<double>(), last.At("eval/margin"), 1e-10);
  EXPECT_THAT(Keel("train job.toml model.path=rm run.dir=lm").err, HasSubstr("is a reward model"));
}

}  // namespace
}  // namespace keel
