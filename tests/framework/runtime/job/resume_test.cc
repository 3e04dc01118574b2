// A run that stops and goes on is the run that never stopped.

#include "framework/output/run_folder/checkpoint_folders.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::ElementsAre;

constexpr const char* kSixSteps =
    "trainer.steps=6 trainer.global_batch=3 data.shuffle=true optimizer.eps=1e-4 "
    "optimizer.schedule=linear optimizer.warmup_steps=1 ";

std::vector<double> Column(const TinyRun& run, std::string_view key) {
  std::vector<double> values;
  for (const Metrics& line : run.log()) values.push_back(line.At(key));
  return values;
}

// Row i has 2^i scored tokens, so a step's count of tokens spells its rows in binary.
std::string TellingRows(int count) {
  std::string rows;
  for (int i = 0; i < count; ++i) rows += IdsRow({1}, RandomIds(1 << i, i));
  return rows;
}

class SameLayoutTest : public testing::TestWithParam<std::string> {};

TEST_P(SameLayoutTest, SixStepsAreThreeARestartAndThreeBitForBit) {
  const bool groups = GetParam().find("grpo") != std::string::npos;
  TinyJob job(groups ? RaggedRollouts(8) : RaggedRows(8, 1), kSixSteps + GetParam());
  const TinyRun unbroken(job.WithEvaluation());
  const TinyRun resumed(job);
  Must(unbroken.Train());
  resumed.TrainThrough(3);
  Must(resumed.Train());
  EXPECT_EQ(NumbersOf(resumed.log()), NumbersOf(unbroken.log()));
  EXPECT_TRUE(Identical(resumed.weights(), unbroken.weights()));
}
INSTANTIATE_TEST_SUITE_P(
    Jobs, SameLayoutTest,
    testing::Values(
        "loss.name=dpo", "loss.name=dpo trainer.cache_reference=true dp=2",
        "run.dtype=bfloat16 dp=2 zero=2", "run.dtype=float32 loss.name=reward tp=2",
        "loss.name=grpo trainer.mini_batches=2 trainer.inner_epochs=2 sp=2",
        "loss.name=grpo trainer.inner_epochs=2 trainer.whiten=true checkpoint.every=1"));

TEST(ResumeTest, ADpoRunMovesThroughFourLayouts) {
  for (const char* tied : {"false", "true"}) {
    const TinyJob job(RaggedRows(13, 2),
                      absl::StrCat(kSixSteps, "loss.name=dpo trainer.steps=8 ",
                                   "trainer.global_batch=5 model.tie_word_embeddings=", tied));
    const TinyRun unbroken(job);
    const TinyRun moved(job);
    Must(unbroken.Train());
    moved.TrainThrough(2, "dp=4 zero=3");
    moved.TrainThrough(4, "sp=2 tp=2");
    moved.TrainThrough(6, "pp=2");
    Must(moved.Train());
    EXPECT_TRUE(WithinTheBound(moved.log(), unbroken.log()));
    EXPECT_TRUE(Close(moved.weights(), unbroken.weights()));
  }
}

TEST(ResumeTest, ShardsOfShardsFindTheirPlace) {
  const TinyJob job(RaggedRows(8, 3), "trainer.steps=3 optimizer.name=sgd optimizer.momentum=0.9");
  const TinyRun unbroken(job);
  const TinyRun moved(job);
  Must(unbroken.Train());
  moved.TrainThrough(1, "dp=3 tp=2 zero=1");
  moved.TrainThrough(2, "tp=4 cp=2 zero=3");
  Must(moved.Train("dp=3 pp=2 zero=2"));
  EXPECT_TRUE(Close(moved.weights(), unbroken.weights()));
}

TEST(ResumeTest, RaisingTheStepsContinuesAFinishedRunAndKeepsItsModel) {
  const TinyJob job(RaggedRows(8, 1), "trainer.global_batch=3 checkpoint.every=1");
  const TinyRun unbroken(job);
  const TinyRun continued(job);
  Must(unbroken.Train("trainer.steps=5"));
  Must(continued.Train("trainer.steps=3"));
  const std::string model = Must(ReadFile(continued.path() / "model/model.safetensors"));

  Must(continued.Train("trainer.steps=3 dp=2"));
  EXPECT_THAT(continued.Train("trainer.steps=2"), IsRefused("a finished run of 3 steps"));
  EXPECT_THAT(continued.Train("trainer.steps=3 optimizer.lr=0.5"),
              IsRefused("a finished run", "optimizer.lr was 0.01 and is now 0.5"));
  EXPECT_FALSE(Exists(continued.path() / "attempt-1"));

  Must(continued.Train("trainer.steps=5"));
  EXPECT_EQ(NumbersOf(continued.log()), NumbersOf(unbroken.log()));
  EXPECT_TRUE(Identical(continued.weights(), unbroken.weights()));
  EXPECT_EQ(Must(ReadFile(continued.path() / "attempt-1/model/model.safetensors")), model);
  EXPECT_THAT(ListCheckpoints(continued.path()), ElementsAre(5, 4));
}

TEST(ResumeTest, ARunWithoutCheckpointsCannotBeContinued) {
  const TinyJob job(RaggedRows(8, 1), "checkpoint.keep=0");
  const TinyRun run(job);
  Must(run.Train());
  EXPECT_FALSE(Exists(CheckpointsOfRun(run.path())));
  EXPECT_THAT(run.Train("trainer.steps=2"), IsRefused("a finished run, and no checkpoint"));
}

TEST(ResumeTest, AChangeIsRefusedByNameAndTouchesNothing) {
  const TinyJob job(RaggedRows(8, 1), absl::StrCat(kSixSteps, "loss.name=dpo"));
  const TinyRun run(job);
  const TinyRun other(job);
  Must(other.Train("trainer.steps=1"));
  run.TrainThrough(2);
  const std::string config = Must(ReadFile(run.path() / "config.toml"));
  const TestFolder files;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"loss.beta=0.2", "loss.beta was 0.1 and is now 0.2"},
      {"loss.name=ipo", "differs in its loss"},
      {"trainer.global_batch=4", "trainer.global_batch was 3 and is now 4"},
      {"data.train=" + files.Write("rows.jsonl", RaggedRows(8, 2)).string(),
       "data.train was 8 examples"},
      {"data.max_length=12", "differs in its data"},
      {"run.seed=1", "run.seed was 0"},
      {"model.rope_parameters.type=linear model.rope_parameters.factor=4",
       "rope_type was \"default\""},
      {"model.rope_theta=5", "model.rope_theta was"},
      {"model.path=" + other.path().string(), "model.weights was new from seed 0"},
      {"reference.path=" + other.path().string(), "differs in its reference"},
      {"model.num_hidden_layers=3 checkpoint.allow_changes=[model,reference]",
       "only the model has model.layers.2"},
      {"trainer.steps=1", "is at step 2"}};
  for (const auto& [change, message] : cases) EXPECT_THAT(run.Train(change), IsRefused(message));
  EXPECT_EQ(Must(ReadFile(run.path() / "config.toml")), config);

  Must(run.Train("optimizer.lr=0.5 loss.beta=0.2 checkpoint.allow_changes=loss data.train=" +
                 files.Write("moved.jsonl", RaggedRows(8, 1)).string()));
  EXPECT_EQ(run.log().size(), 6);
}

TEST(ResumeTest, AnotherBatchSizeGoesOnAtTheNextRow) {
  const TinyJob job(TellingRows(7), "trainer.epochs=2 checkpoint.allow_changes=batch");
  const TinyRun run(job);
  run.TrainThrough(2, "trainer.global_batch=2");
  run.TrainThrough(3, "trainer.global_batch=3");
  Must(run.Train("trainer.global_batch=3 dp=2"));
  EXPECT_THAT(Column(run, "tokens"),
              ElementsAre(0b11, 0b1100, 0b110000, 0b1000000, 0b111, 0b111000, 0b1000000));
}

TEST(ResumeTest, OtherDataStartsAtItsBeginning) {
  const TinyJob job(TellingRows(7), "trainer.epochs=1 trainer.global_batch=2");
  const TinyRun run(job);
  const TestFolder files;
  run.TrainThrough(3);
  Must(run.Train("checkpoint.allow_changes=data data.train=" +
                 files.Write("rows.jsonl", TellingRows(3)).string()));
  EXPECT_THAT(Column(run, "tokens"), ElementsAre(0b11, 0b1100, 0b110000, 0b11, 0b100));
}

// As modules are that were written before there were checkpoints.
class Secretive : public Optimizer {
 public:
  void Step(const std::vector<OwnedSlice>& slices, double rate) override {
    for (const OwnedSlice& slice : slices) slice.value.add_(slice.grad, -rate);
  }
  int state_size() const override { return 1; }
};
KEEL_REGISTER(Optimizer, "test_secretive", Secretive, "");

class Forgetful : public Trainer {
 public:
  Responses responses() const override { return Responses::kOne; }
  absl::StatusOr<State> Checkpoint(Training& /*training*/, int64_t /*step*/) override {
    return State{{"count", at::ones({1})}};
  }
};
KEEL_REGISTER(Trainer, "test_forgetful", Forgetful, "");

TEST(ResumeTest, AStateThatCannotBeRestoredIsNeverDroppedSilently) {
  for (const auto& [kind, module] :
       {std::pair{"optimizer", "test_secretive"}, {"trainer", "test_forgetful"}}) {
    const TinyJob job(RaggedRows(8, 1), absl::StrCat("trainer.steps=2 ", kind, ".name=", module));
    const TinyRun run(job);
    run.TrainThrough(1);
    const std::string allowing = absl::StrCat("checkpoint.allow_changes=", kind);
    EXPECT_THAT(run.Train(), IsRefused(allowing));
    Must(run.Train(allowing));
    EXPECT_EQ(run.log().size(), 2);
  }
}

}  // namespace
}  // namespace keel
