// What earlier releases stored, and `keel export`. The folders are never regenerated.

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::HasSubstr;

// run/ is at step 3 of 6, in the middle of a round, from dp=2,tp=2,zero=1. unbroken.jsonl is the
// log of the same job on one rank.
class StoredCheckpointTest : public CommandTest {
 protected:
  StoredCheckpointTest() {
    fs::copy("tests/data/checkpoint_format_1", folder_.path(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }

  std::string Evaluate(const std::string& model) const {
    return MustKeel("eval job.toml data.eval=rows.jsonl model.path=" + model);
  }
};

TEST_F(StoredCheckpointTest, FormatOneResumes) {
  EXPECT_EQ(Keel("train job.toml run.dir=run").err,
            "note       resuming after step 3 of 6\n"
            "note       what this replaces is kept in " +
                (folder_ / "run/attempt-1").string() + "\n");
  EXPECT_TRUE(WithinTheBound(MetricsOf("run"), Must(ReadMetrics(folder_ / "unbroken.jsonl"))));
}

// run/ is an online run with LoRA, Muon and a parameter group. It is at step 3 of 6, in the middle
// of a round, from dp=2,tp=2,zero=1. It knew its base, which is start/, by a hub id.
TEST_F(CommandTest, CheckpointFormatTwoResumesAndExports) {
  fs::copy("tests/data/checkpoint_format_2", folder_.path(),
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  const std::vector<Metrics> unbroken = Must(ReadMetrics(folder_ / "unbroken.jsonl"));
  MustKeel("export run merged --base start");
  const auto evaluated = Must(ReadMetrics(
      folder_.Write("printed.jsonl", MustKeel("eval job.toml model.path=merged lora.rank=0 "
                                              "reference.path=start optimizer.groups=[]"))));
  EXPECT_NEAR(evaluated.at(0).At("eval/kl"), unbroken.at(2).At("eval/kl"), 1e-11);
  EXPECT_THAT(Keel("train job.toml run.dir=run").err, HasSubstr("resuming after step 3 of 6"));
  EXPECT_TRUE(WithinTheBound(MetricsOf("run"), unbroken));
}

// run/ is a Phi-3 model, whose fused weights are stored in pieces. It is at step 2 of 4, from
// dp=2,tp=2,zero=1.
TEST_F(CommandTest, CheckpointFormatThreeResumes) {
  fs::copy("tests/data/checkpoint_format_3", folder_.path(),
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  EXPECT_THAT(Keel("train job.toml run.dir=run").err, HasSubstr("resuming after step 2 of 4"));
  EXPECT_TRUE(WithinTheBound(MetricsOf("run"), Must(ReadMetrics(folder_ / "unbroken.jsonl"))));
}

// To the checkpoint, a token that differs in the file is like one that a newer Keel reads
// otherwise.
TEST_F(StoredCheckpointTest, OtherTokensAreRefusedWithTheLikelyCauseAndTheWayOn) {
  EXPECT_THAT(Keel("train job.toml run.dir=run data.max_length=8").err,
              HasSubstr("Since the run last started, data.max_length has changed."));

  std::string rows = Must(ReadFile(folder_ / "rows.jsonl"));
  rows[rows.find('9')] = '8';
  folder_.Write("rows.jsonl", rows);
  const Finished refused = Keel("train job.toml run.dir=run");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err,
              testing::AllOf(
                  HasSubstr("the tokenizer are the same as the run's"),
                  HasSubstr("a fix in a newer Keel may have changed the tokens of the same files"),
                  HasSubstr("'checkpoint.allow_changes=[\"data\"]'")));
  MustKeel("train job.toml run.dir=run checkpoint.allow_changes=[\"data\"]");
  EXPECT_EQ(MetricsOf("run").size(), 6);
}

TEST_F(StoredCheckpointTest, AnUnfinishedRunExportsItsCheckpoint) {
  EXPECT_THAT(Keel("export run newest").err, HasSubstr("the checkpoint of step 3"));
  MustKeel("export run/checkpoints/step-000003 named");
  MustKeel("export run sharded --step 3 --shard-size 4KB");
  MustKeel("train job.toml run.dir=three trainer.steps=3 ");
  EXPECT_EQ(Evaluate("named"), Evaluate("newest"));
  EXPECT_EQ(Evaluate("sharded"), Evaluate("newest"));
  const auto parsed = [&](const std::string& model) {
    return Must(ReadMetrics(folder_.Write("printed.jsonl", Evaluate(model))));
  };
  MustKeel("export three finished");  // A run folder would be compared with its own reference.
  EXPECT_TRUE(WithinTheBound(parsed("newest"), parsed("finished")));

  const Json index = Must(ReadJsonObject(folder_ / "sharded/model.safetensors.index.json"));
  EXPECT_THAT(index["weight_map"]["model.embed_tokens.weight"].get<std::string>(),
              testing::StartsWith("model-00001-of-0"));
  EXPECT_EQ(Must(ReadJsonObject(folder_ / "newest/config.json"))["a_key_of_the_source"], 7);
  EXPECT_EQ(Must(ReadFile(folder_ / "newest/generation_config.json")),
            Must(ReadFile(folder_ / "start/generation_config.json")));
}

TEST_F(StoredCheckpointTest, ExportConvertsAndRefuses) {
  MustKeel("export run half --dtype bfloat16");
  EXPECT_EQ(Must(ReadJsonObject(folder_ / "half/config.json"))["dtype"], "bfloat16");
  EXPECT_THAT(Must(ReadFile(folder_ / "half/model.safetensors")), HasSubstr("\"BF16\""));
  for (const auto& [arguments, message] :
       {std::pair{"export run half", "not an empty folder"},
        {"export run out --step 2", "no checkpoint of step 2; it has 3"},
        {"export run out --dtype int8", "int8"},
        {"train job.toml run.dir=next model.path=run", "`keel export` makes a model folder"}}) {
    const Finished refused = Keel(arguments);
    EXPECT_EQ(refused.status, 2) << arguments;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }

  MustKeel("train job.toml run.dir=large trainer.steps=1 optimizer.lr=1e6");
  EXPECT_THAT(Keel("export large out --dtype float16").err, HasSubstr("float16 cannot hold"));
  EXPECT_FALSE(Exists(folder_ / "out"));
}

}  // namespace
}  // namespace keel
