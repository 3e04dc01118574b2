// The command as a user meets it, with processes for ranks.

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

double Printed(const TestFolder& folder, const std::string& json, std::string_view key) {
  return Must(ReadMetrics(folder.Write("printed.jsonl", json))).at(0).At(key);
}

// A layer has 1,920 weights, and the head as many as 8 layers.
TEST_F(CommandTest, APipelineIsBalancedByTheScoredShareOfAllItsData) {
  const std::string train =
      "train job.toml parallel.pp=2 model.num_hidden_layers=10 model.vocab_size=960 ";
  // Each puts 16 tokens through the layers.
  const std::string all_scored = Repeated(IdsRow(RandomIds(1, 1), RandomIds(16, 2)), 100);
  const std::string one_scored = Repeated(IdsRow(RandomIds(16, 1), RandomIds(1, 2)), 100);
  folder_.Write("rows.jsonl", all_scored);
  EXPECT_THAT(MustKeel(train + "run.dir=all"), HasSubstr("chunks of 9, 1 layers"));
  // The head costs 8 x 17 / 32 = 4.25 layers, which leaves its stage (10 - 4.25) / 2 = 2.9 more.
  folder_.Write("rows.jsonl", all_scored + one_scored);
  EXPECT_THAT(MustKeel(train + "run.dir=half"), HasSubstr("chunks of 7, 3 layers"));
}

TEST_F(CommandTest, ARunSaysItsPathsAndLogsEveryKey) {
  const Finished run =
      Keel("train job.toml loss.name=dpo parallel.sp=2 parallel.dp=2 trainer.steps=2");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("dp=2,sp=2: 4 ranks"), HasSubstr("dpo, sequence scope"),
                    HasSubstr("summed over micro-batches, dp and sp"), HasSubstr("reporting"),
                    HasSubstr("\nstep 1/2  loss 0.6931"), Not(HasSubstr("\r"))));
  const std::vector<Metrics> steps = MetricsOf("runs/job");
  ASSERT_EQ(steps.size(), 2);
  for (const char* key :
       {"step", "loss", "loss_max", "grad_norm", "lr", "examples", "tokens", "dpo", "accuracy",
        "margin", "chosen_reward", "perf/step_seconds", "perf/tokens_per_second", "perf/mfu",
        "perf/peak_memory_bytes", "perf/loss_exchange_bytes", "perf/rank_loss_max"}) {
    EXPECT_GT(std::abs(steps[1].At(key)), 0) << key;
  }
  EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
}

TEST_F(CommandTest, ATerminalGetsAProgressBar) {
  const Finished run =
      Command(folder_.path(), Words("train job.toml trainer.steps=4"), /*terminal=*/true).Wait();
  EXPECT_THAT(run.out,
              ContainsRegex("step 2/4 \\[=+> +\\] loss [0-9.]+  [0-9,]+ tokens/s  0:.. left"));
}

TEST_F(CommandTest, ARunFolderRepeatsItselfAndIsTheNextRunsModel) {
  MustKeel("train job.toml run.dir=a data.eval=rows.jsonl trainer.steps=3 parallel.sp=2");
  const double trained = MetricsOf("a").back().At("eval/loss");
  EXPECT_LT(trained, MetricsOf("a").front().At("loss"));

  MustKeel("train a/config.toml run.dir=again");
  EXPECT_EQ(Must(ReadFile(folder_ / "again/model/model.safetensors")),
            Must(ReadFile(folder_ / "a/model/model.safetensors")));

  MustKeel("train job.toml run.dir=b model.path=a");
  EXPECT_NEAR(MetricsOf("b").front().At("loss"), trained, 1e-12);

  MustKeel("export a exported/");
  const std::string printed =
      MustKeel("eval job.toml model.path=exported data.eval=rows.jsonl parallel.dp=2");
  EXPECT_NEAR(Printed(folder_, printed, "eval/loss"), trained, 1e-12);

  MustKeel("train job.toml run.dir=c loss.name=dpo reference.path=a");
  EXPECT_GT(std::abs(MetricsOf("c").front().At("margin")), 1e-3);
}

// The folder was written by the first release, and is never regenerated.
TEST_F(CommandTest, ARunFolderOfFormatOneOpens) {
  fs::copy("tests/data/run_format_1", folder_ / "old", fs::copy_options::recursive);
  MustKeel("export old exported");
  const std::string printed = MustKeel("eval old/config.toml model.path=old");
  EXPECT_NEAR(Printed(folder_, printed, "eval/loss"), MetricsOf("old").back().At("eval/loss"),
              1e-5);
}

TEST_F(CommandTest, VerifyRunsProcessesAndSetsTheExitStatus) {
  const std::string table =
      MustKeel("verify job.toml --layout dp=2,sp=2 loss.name=dpo --layout sp=3");
  EXPECT_THAT(table, AllOf(HasSubstr("eps is raised"), ContainsRegex("dp=2,sp=2 .* same"),
                           ContainsRegex("sp=3 .* same")));
  const Finished strict = Keel("verify job.toml run.dtype=float32 --layout sp=2 --tolerance 1e-12");
  EXPECT_EQ(strict.status, 1);
  EXPECT_THAT(strict.err, HasSubstr("sp=2 changes the numbers: at step 1"));
  EXPECT_TRUE(fs::is_empty(folder_ / "tmp"));
  EXPECT_FALSE(Exists(folder_ / "runs"));
}

TEST_F(CommandTest, InspectListHelpAndVersion) {
  folder_.Write("rows.jsonl", IdsRow({1, 2}, {3}));
  EXPECT_EQ(MustKeel("inspect job.toml --json"),
            "{\"sequences\": [{\"ids\": [1, 2, 3], \"scored\": [0, 0, 1]}]}\n");
  EXPECT_THAT(MustKeel("inspect job.toml"), HasSubstr("response  [3]"));
  EXPECT_THAT(MustKeel("list"), AllOf(HasSubstr("(token scope)"), HasSubstr("ulysses")));
  EXPECT_THAT(MustKeel("list loss dpo"),
              AllOf(HasSubstr("(sequence scope)"), HasSubstr("beta = 0.1"),
                    Not(HasSubstr("cross_entropy"))));
  EXPECT_THAT(MustKeel("list config optimizer"), HasSubstr("optimizer.clip_norm = 1.0"));
  EXPECT_THAT(MustKeel("--help"), AllOf(HasSubstr("verify"), HasSubstr("export")));
  EXPECT_THAT(MustKeel("--version"), ContainsRegex("^Keel [0-9.]+ \\(libtorch 2"));
}

TEST_F(CommandTest, PlanNeedsOnlyConfigJson) {
  folder_.Write("70b/config.json",
                R"({"model_type": "llama", "vocab_size": 128256, "hidden_size": 8192,
      "intermediate_size": 28672, "num_hidden_layers": 80, "num_attention_heads": 64, "num_key_value_heads": 8})");
  folder_.Write("big.toml",
                "run.dtype = 'bfloat16'\nmodel.path = '70b'\ntrainer.global_batch = 1024");
  const std::string table = MustKeel("plan big.toml --ranks 512 --memory 80GB");
  EXPECT_THAT(table, AllOf(HasSubstr("70,553,706,496 parameters"),
                           ContainsRegex("pp=.*GiB.* 1.00 "), Not(HasSubstr("too large"))));
  const Finished cramped = Keel("plan big.toml --ranks 8 --memory 80GB");
  EXPECT_EQ(cramped.status, 1);
  EXPECT_THAT(cramped.err, HasSubstr("no layout fits"));
  EXPECT_EQ(Keel("plan big.toml --ranks 8 --memory 80").status, 2);
}

TEST_F(CommandTest, APlanMarksTheConfigsLayoutLeavesAMarginAndGivesTheHours) {
  const auto own_row = [&](const std::string& options) {
    const std::string rows =
        MustKeel("plan job.toml parallel.dp=2 trainer.steps=7200 --json " + options);
    const size_t mark = rows.find(R"("configured": true)");
    EXPECT_EQ(mark, rows.rfind(R"("configured": true)"));
    const size_t begin = rows.rfind('{', mark);
    return Json::parse(rows.substr(begin, rows.find('\n', mark) - begin));
  };
  const Json roomy = own_row("--memory 1GB");
  EXPECT_EQ(roomy["layout"], "dp=2");
  EXPECT_EQ(roomy["network_bytes"], 0);
  const double hours = roomy["hours"];
  EXPECT_NEAR(own_row("--memory 1GB --mfu 0.2")["hours"], 2 * hours, 2e-3 * hours);

  const Json apart = own_row("--memory 1GB --ranks-per-node 1");
  EXPECT_EQ(apart["network_bytes"], roomy["sent_bytes"]);
  EXPECT_GT(apart["hours"], hours);

  const std::string snug =
      absl::StrCat("--memory ", roomy["memory_bytes"].get<double>() * 1.05e-3, "KB");
  EXPECT_EQ(own_row(snug)["leaves_margin"], false);
  EXPECT_EQ(own_row(snug + " --margin 0.01")["leaves_margin"], true);
  EXPECT_THAT(MustKeel("plan job.toml parallel.dp=2 " + snug), HasSubstr("tight  <- the config's"));
}

// A layer has 1,920 weights in its matrices, and two norms of 16.
TEST_F(CommandTest, ARunCountsWhatItTrainsAndExportsItsBestStep) {
  EXPECT_THAT(MustKeel("train job.toml trainer.steps=3 data.eval_fraction=0.3 trainer.eval_every=1 "
                       "checkpoint.keep_best=true checkpoint.keep=1 "
                       "trainer.freeze=[*embed*,*.0.*,lm_head.*,model.norm.*]"),
              AllOf(HasSubstr("trained    1,952 parameters"), HasSubstr("runs in 1 of 2 layers")));
  const std::vector<Metrics> steps = MetricsOf("runs/job");
  const Metrics best =
      std::ranges::min(steps, {}, [](const Metrics& step) { return step.At("eval/loss"); });
  ASSERT_LT(best.At("step"), 3);
  MustKeel("export runs/job best --best");
  EXPECT_NEAR(Printed(folder_, MustKeel("eval job.toml data.eval_fraction=0.3 model.path=best"),
                      "eval/loss"),
              best.At("eval/loss"), 1e-11);
}

TEST_F(CommandTest, HeldOutRowsAreKnownOnlyForTheDataThatARunTrainedOn) {
  MustKeel(
      "train job.toml data.eval_fraction=0.3 reward.name=random sample.max_tokens=2 "
      "trainer.eval_at_start=true");
  EXPECT_THAT(Must(ReadFile(folder_ / "runs/job/samples.jsonl")), HasSubstr(R"({"step":0,)"));
  EXPECT_THAT(Keel("eval runs/job").err, Not(HasSubstr("may have seen")));
  EXPECT_THAT(Keel("eval runs/job data.eval_fraction=0.6").err, HasSubstr("may have seen"));
  folder_.Write("new.jsonl", R"({"prompt_ids": [1, 2]})");
  EXPECT_THAT(MustKeel("generate runs/job data.train=new.jsonl"), HasSubstr("[1,2]"));
}

TEST_F(CommandTest, AnAdapterOnANamedBaseIsEvaluatedAgainstItsRunsReference) {
  MustKeel("train job.toml run.dir=base");
  const std::string job = "job.toml model.path=base loss.name=dpo data.eval=rows.jsonl ";
  MustKeel("train " + job + "lora.rank=2");
  EXPECT_NEAR(Printed(folder_, MustKeel("eval " + job + "lora.path=runs/job"), "eval/loss"),
              MetricsOf("runs/job").back().At("eval/loss"), 1e-11);
}

// 55,440 is 2^4 x 3^2 x 5 x 7 x 11, and the model allows a tp of 1, 2 or 4 and a pp of 1 or 2. That
// leaves dp x sp x cp a power of 2 that it can split in 15, 10, 6, 10, 6 or 3 ways, and odd factors
// that it can split in 6 x 27 ways. Each mesh has 4 ZeRO stages and 3 kinds of recomputation.
TEST_F(CommandTest, APlanCoversEveryLayoutOfARankCountWithManyDivisors) {
  EXPECT_THAT(MustKeel("plan job.toml --ranks 55440 --memory 80GB"),
              HasSubstr(" of 97,200 layouts of 55,440 ranks"));
}

TEST_F(CommandTest, TheWholeMeshRunsAsProcessesAndSavesTheSameModel) {
  const std::string job =
      "job.toml data.eval=rows.jsonl model.tie_word_embeddings=true optimizer.eps=1e-4 ";
  MustKeel("train " + job + "run.dir=one");
  MustKeel("train " + job +
           "run.dir=many parallel.cp=2 parallel.tp=2 parallel.pp=2 parallel.zero=3");
  EXPECT_NEAR(Printed(folder_, MustKeel("eval " + job + "model.path=many"), "eval/loss"),
              MetricsOf("one").back().At("eval/loss"), 1e-11);
}

TEST_F(CommandTest, SizesBesideAPathMustAgreeWithIt) {
  folder_.Write("saved.toml", "data.train = 'rows.jsonl'\nmodel.path = '" +
                                  fs::absolute("tests/data/peer/tied").string() + "'");
  MustKeel("inspect saved.toml model.rope_theta=1000");
  EXPECT_THAT(Keel("inspect saved.toml model.rope_theta=10000").err, HasSubstr("which has 1000.0"));
  EXPECT_THAT(Keel("inspect saved.toml model.hiden_size=1").err, HasSubstr("\"hidden_size\"?"));
}

TEST_F(CommandTest, ARunOutlivesItsConsoleAndFindsTheHomeFolder) {
  const ScopedVariable home("HOME", folder_ / "home");
  const std::string keel = fs::read_symlink("/proc/self/exe").replace_filename("keel");
  const ScopedVariable program("KEEL", keel);
  const ScopedVariable place("PLACE", folder_.path());
  // NOLINTNEXTLINE(bugprone-command-processor): a pipe whose reader has gone is the point.
  EXPECT_EQ(
      std::system(R"(cd "$PLACE" && "$KEEL" train job.toml 'run.dir=~/a' parallel.dp=2 | true)"),
      0);
  EXPECT_TRUE(Exists(folder_ / "home/a/model/model.safetensors"));
}

TEST_F(CommandTest, EveryRecipeIsAValidConfig) {
  folder_.Write("text.jsonl",
                R"({"prompt": "a", "response": "b", "chosen": "c", "rejected": "d", )"
                R"("question": "e", "answer": "6", "responses": ["g"], "rewards": [1], )"
                R"("label": true, "sampler_log_probs": [[-1, -1]]})");
  fs::copy("tests/data/peer/tied", folder_ / "tied");
  int recipes = 0;
  for (const fs::directory_entry& recipe :
       fs::recursive_directory_iterator(fs::absolute("configs"))) {
    if (recipe.path().extension() != ".toml") continue;
    const bool has_sizes = Must(ReadFile(recipe)).find("vocab_size") != std::string::npos;
    const Finished run =
        Command(folder_.path(), {"inspect", recipe.path(), "data.train=text.jsonl",
                                 "data.tokenizer=tied", "reference.path=", "data.as_chat=false",
                                 has_sizes ? "model.vocab_size=999" : "model.path=tied"})
            .Wait();
    EXPECT_EQ(run.status, 0) << recipe << run.err;
    ++recipes;
  }
  EXPECT_GE(recipes, 4);
}

TEST_F(CommandTest, BadInputGetsOneMessageAndStatusTwoBeforeAnyTraining) {
  const ScopedVariable no_gpus("CUDA_VISIBLE_DEVICES", "");
  folder_.Write("bad.jsonl", IdsRow({1}, {2}) + R"({"prompt_ids": [1], "respons_ids": [2]})");
  folder_.Write("large.jsonl", IdsRow({1}, {2, 37}));
  folder_.Write("text.jsonl", R"({"prompt": "a", "response": "b"})");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"trainer.step=1", "did you mean \"steps\"?"},
      {"loss.name=dop", "did you mean \"dpo\"?"},
      {"loss.name=dpo loss.betta=1", "did you mean \"beta\"?"},
      {"loss.name=dpo trainer.name=supervised", "\"preference\" does"},
      {"optimizer.lr=fast", "optimizer.lr = fast must be a number"},
      {"optimizer.betas=[0.9,1]", "below 1"},
      {"trainer.steps=0", "at least 1"},
      {"parallel.dp=0", "parallel.dp = 0 must be"},
      {"parallel.dp=100000", "can start at most"},
      {"parallel.tp=3", "The nearest layouts of 6 ranks that work"},
      {"run.device=cuda", "run.device = cuda, and "},
      {"run.device=gpu", "cuda"},
      {"checkpoint.allow_changes=all", "may name only model, reference"},
      {"checkpoint.keep=0 checkpoint.every=5", "writes no checkpoints"},
      {"log.to=[console,jsonnl]", "did you mean \"jsonl\"?"},
      {"model.num_key_value_heads=3", "does not divide the 4 query heads"},
      {"model.path=./absent", "there is no folder"},
      {"model.path=no/such-model", "no/such-model"},
      {"data.train=absent.jsonl", "absent.jsonl"},
      {"data.eval=bad.jsonl", "bad.jsonl:2"},
      {"data.train=large.jsonl", "37"},
      {"data.train=text.jsonl", "data.tokenizer"},
      {"oops", "section.key=value"},
      {"--fast", "--fast"}};
  for (const auto& [arguments, message] : cases) {
    const Finished run = Keel("train job.toml parallel.sp=2 " + arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(run.err, '\n'), 1) << run.err;
    EXPECT_FALSE(Exists(folder_ / "runs")) << arguments;
  }
  for (const char* arguments : {"", "trian job.toml", "train", "train absent.toml", "eval job.toml",
                                "list los", "list loss dop", "export absent out"}) {
    EXPECT_EQ(Keel(arguments).status, 2) << arguments;
  }
}

TEST_F(CommandTest, WhatOnlyTheRanksFindIsAlsoSaidOnce) {
  MustKeel("train job.toml run.dir=a run.dtype=float32");
  std::string weights = Must(ReadFile(folder_ / "a/model/model.safetensors"));
  folder_.Write("a/model/model.safetensors", weights.replace(weights.size() - 4, 4, 4, '\xff'));
  const Finished run = Keel("train job.toml model.path=a parallel.dp=3");
  EXPECT_EQ(run.status, 2);
  EXPECT_EQ(
      run.err,
      "keel: model: the weights are damaged: lm_head.weight has values that are not finite\n");
}

TEST_F(CommandTest, ARunThatDivergesFailsAndSavesNoWeights) {
  const Finished run = Keel(
      "train job.toml parallel.dp=2 run.dtype=float32 optimizer.lr=1e30 "
      "trainer.steps=9 optimizer.weight_decay=1e30");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err,
              HasSubstr("diverged: the gradient was not finite at step 6 and the 4 before"));
  EXPECT_EQ(MetricsOf("runs/job").size(), 6);
  EXPECT_FALSE(Exists(folder_ / "runs/job/model"));

  const Finished last =
      Keel("train job.toml run.dtype=float32 optimizer.lr=1e30 optimizer.weight_decay=1e30");
  EXPECT_EQ(last.status, 1);
  EXPECT_THAT(last.err, HasSubstr("after the last step"));
  EXPECT_FALSE(Exists(folder_ / "runs/job/checkpoints/step-000001"));
  EXPECT_FALSE(Exists(folder_ / "runs/job/model"));
}

}  // namespace
}  // namespace keel
