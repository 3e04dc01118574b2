// The online trainer, against the policy trainer, hand calculations and itself on other layouts.

#include <sstream>

#include "framework/output/run_folder/logged_samples.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/verify.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"
#include "trainers/rollout_batch.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Gives 1 for a response that starts with an id of at least `from`, in rows that have no "flat".
class FirstToken : public CompletionReward {
 public:
  explicit FirstToken(Options& options) : from_(options.Int("from", 18, {}, "")) {}

  bool needs_text() const override { return false; }
  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    return !completion.row.columns.contains("flat") && completion.ids[0] >= from_ ? 1 : 0;
  }

 private:
  int64_t from_;
};
KEEL_REGISTER_REWARD("test_first_token", FirstToken);

// Jobs on a model whose responses end at different lengths.
class OnlineTest : public testing::Test {
 protected:
  TinyJob MakeJob(const std::string& settings, const std::string& rows = RaggedPrompts(7)) const {
    TinyJob job(rows,
                "trainer.name=online trainer.global_batch=3 sample.responses=4 sample.max_tokens=6 "
                "sample.logged_prompts=99 " +
                    settings);
    job.WithModel(model_.path());
    return job;
  }

  ModelWithEndTokens model_;
};

class OnlineLayoutTest : public OnlineTest, public testing::WithParamInterface<std::string> {};

TEST_P(OnlineLayoutTest, HasTheSameSamplesAndNumbersOnEveryLayoutAndOnTheDevice) {
  TinyJob job = MakeJob(GetParam());
  EXPECT_EQ(job.WithEvaluation().Verify({"dp=2,zero=3,micro_batch_tokens=5",
                                         "sp=2,tp=2,sample.max_sequences=3",
                                         "cp=2,pp=2,zero=1,run.device=test_mirror"}),
            absl::OkStatus());
  EXPECT_GT(job.Run()["grad_norm"], 0.01);
}

TEST_P(OnlineLayoutTest, ResumesInTheMiddleOfARoundBitForBit) {
  TinyJob job = MakeJob(
      GetParam() +
      " trainer.mini_batches=2 trainer.inner_epochs=2 trainer.steps=7 trainer.eval_every=2");
  const TinyRun unbroken(job.WithEvaluation());
  const TinyRun resumed(job);
  const TinyRun moved(job);
  Must(unbroken.Train());
  for (const int step : {1, 3, 4}) resumed.TrainThrough(step);
  Must(resumed.Train());
  EXPECT_TRUE(Identical(resumed.weights(), unbroken.weights()));
  EXPECT_EQ(NumbersOf(resumed.log()), NumbersOf(unbroken.log()));
  EXPECT_EQ(Must(ReadFile(resumed.path() / kSamplesFile)),
            Must(ReadFile(unbroken.path() / kSamplesFile)));
  moved.TrainThrough(1, "dp=2 zero=3");
  Must(moved.Train("tp=2"));
  EXPECT_TRUE(WithinTheBound(moved.log(), unbroken.log()));
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, OnlineLayoutTest,
    testing::Values(
        "loss.name=gspo loss.kl_coefficient=0.1 reward.name=[test_first_token,length_penalty] "
        "sample.temperature=0.7 sample.min_p=0.05 trainer.mini_batches=2 "
        "trainer.advantages=leave_one_out optimizer.eps=1e-4",
        "loss.name=grpo reward.name=test_first_token reward.from=30 trainer.dynamic_sampling=true "
        "trainer.mask_truncated=true sample.top_k=20 optimizer.eps=1e-4",
        "loss.name=[ppo,value] reward.name=random trainer.advantages=gae trainer.lambda=0.9 "
        "trainer.inner_epochs=2 optimizer.eps=1e-4",
        "loss.name=distill loss.divergence=reverse_kl "
        "reference.path=tests/data/architectures/qwen2 optimizer.eps=1e-4"));

TEST_F(OnlineTest, TrainsAsThePolicyTrainerDoesOnTheSameRollouts) {
  const std::string both =
      "loss.name=grpo loss.kl_coefficient=0.1 sample.temperature=0.6 trainer.mini_batches=2 "
      "trainer.steps=2 ";
  const TinyJob online = MakeJob(both + "reward.name=random");
  const TinyRun sampled(online);
  Must(sampled.Train());
  const TinyJob offline =
      MakeJob(both + "trainer.name=policy", Must(ReadFile(sampled.path() / kSamplesFile)));
  const TinyRun replayed(offline);
  Must(replayed.Train());
  EXPECT_TRUE(Close(replayed.weights(), sampled.weights()));
  for (const Metrics& step : sampled.log()) EXPECT_LT(step.At("perf/sampler_gap"), 1e-12);
  EXPECT_GT(std::abs(sampled.log()[1].At("ppo_kl")), 1e-3);
}

TEST_F(OnlineTest, TheGradientAtATemperatureAgreesWithFiniteDifferences) {
  TinyJob(RaggedRows(3, 1)).OnEngines("", [](Engine& engine, Batch batch) {
    batch.temperature = 0.6;
    const OwnedSlice& slice = engine.model().store().slices().front();
    at::Tensor gradient;
    engine.Train(engine.Plan(batch), {.on_gradients = [&] { gradient = slice.grad.clone(); }});
    const auto loss_after = [&](double distance) {
      slice.value.add_(gradient, distance);
      return engine.Evaluate(batch).At("loss");
    };
    const double above = loss_after(1e-6);
    EXPECT_NEAR((above - loss_after(-2e-6)) / 2e-6 / gradient.dot(gradient).item<double>(), 1,
                1e-6);
  });
}

// With gamma = lambda = 1 each token's return is its response's reward, which is 1 here. At the
// start of a round the critic is the old one, so nothing is clipped, and a tiny clip then stops it.
TEST_F(OnlineTest, TheCriticStartsARoundAtItsOldValuesAndLearnsTheReturns) {
  const TinyJob job = MakeJob(
      "loss.name=[ppo,value] loss.ppo.coefficient=0 trainer.advantages=gae "
      "reward.name=test_first_token reward.from=0 trainer.inner_epochs=2 trainer.steps=30");
  const Outcome run = job.Run();
  EXPECT_NEAR(run["value/value_loss"], 0.5, 0.1);
  EXPECT_NEAR(run.steps.back().At("value/mean_value"), 1, 0.15);
  const Outcome clipped = job.Run("loss.value.clip=1e-9 trainer.steps=2 dp=2");
  EXPECT_EQ(clipped["value/clip_fraction"], 0);
  EXPECT_GT(clipped.steps[1].At("value/clip_fraction"), 0.5);
}

TEST_F(OnlineTest, LearnsWhatTheRewardAsksFor) {
  TinyJob job = MakeJob(
      "loss.name=grpo reward.name=test_first_token reward.from=30 trainer.steps=20 "
      "sample.max_tokens=2 sample.responses=8 sample.eval.responses=16");
  const Outcome run = job.WithEvaluation().Run();
  EXPECT_LT(run.steps[2].At("eval/mean_reward"), 0.6);
  EXPECT_GT(run.steps.back().At("eval/mean_reward"), 0.9);
}

TEST_F(OnlineTest, DynamicSamplingReplacesTheGroupsWithEqualRewardsAndLogsTheFirstDraw) {
  const std::string flat = R"({"prompt_ids": [7], "flat": true})"
                           "\n";
  const TinyJob job = MakeJob(
      "loss.name=grpo reward.name=test_first_token sample.responses=16 "
      "trainer.dynamic_sampling=true",
      flat + flat + RaggedPrompts(7));
  const TinyRun run(job);
  Must(run.Train());
  EXPECT_DOUBLE_EQ(run.log()[0].At("equal_reward_fraction"), 2.0 / 3);
  EXPECT_GE(run.log()[0].At("resampled_groups"), 2);
  const std::vector<LoggedSample> trained = Must(ReadSamples(run.path()));
  ASSERT_EQ(trained.size(), 3);
  EXPECT_EQ(trained[2].row, 3);
  for (const LoggedSample& group : trained) EXPECT_GT(group.row, 2);
  // If no group ever differs, it gives up.
  EXPECT_EQ(job.Run("reward.from=99 trainer.max_resamples=2")["resampled_groups"], 6);
}

TEST_F(OnlineTest, AStepWhoseResponsesAreAllMaskedHasNoGradient) {
  const TinyJob job(RaggedPrompts(2),
                    "loss.name=grpo loss.entropy_bonus=1 reward.name=random sample.max_tokens=2");
  const Outcome masked = job.Run("trainer.mask_truncated=true dp=2");
  EXPECT_EQ(masked["truncated_fraction"], 1);
  EXPECT_EQ(masked["grad_norm"], 0);
  EXPECT_GT(job.Run()["grad_norm"], 0);
}

TEST_F(OnlineTest, ALossReadsItsOwnColumnsFromThePromptsRow) {
  const std::string settings = "loss.name=cross_entropy loss.row_weight_key=w sample.temperature=0";
  const std::string first = R"({"prompt_ids": [7], "w": 2})"
                            "\n";
  EXPECT_NEAR(MakeJob(settings, first + R"({"prompt_ids": [8], "w": 0})").Run()["loss"],
              MakeJob(settings, first).Run()["loss"], 1e-12);
  EXPECT_THAT(MakeJob(settings, first + R"({"prompt_ids": [8], "w": -1})").TryRun(),
              IsRefused("row 2", "at least 0"));
}

TEST_F(OnlineTest, AnotherTemperatureOrRewardIsRefusedOnResuming) {
  const TinyJob job = MakeJob("loss.name=grpo reward.name=test_first_token trainer.steps=2");
  const TinyRun run(job);
  run.TrainThrough(1);
  EXPECT_THAT(run.Train("sample.temperature=0.5"), IsRefused("sample.temperature was"));
  EXPECT_THAT(run.Train("reward.from=3"), IsRefused("reward.from was"));
  Must(run.Train("sample.max_sequences=2 sample.top_k=9"));
}

TEST_F(OnlineTest, SettingsThatCouldNotLearnAreRefused) {
  const TinyJob job = MakeJob("loss.name=grpo");
  EXPECT_THAT(job.TryRun(), IsRefused("needs a reward"));
  EXPECT_THAT(job.TryRun("reward.name=random sample.responses=1"), IsRefused("at least 2"));
  EXPECT_THAT(job.TryRun("reward.name=random sample.temperature=0"), IsRefused("above 0"));
  EXPECT_THAT(job.TryRun("reward.name=random trainer.advantages=gae"), IsRefused("needs a critic"));
  EXPECT_THAT(job.TryRun("reward.name=random loss.name=[ppo,value]"), IsRefused("\"gae\""));
  EXPECT_THAT(job.TryRun("reward.name=random loss.name=dpo"), IsRefused("trainer.name"));
  EXPECT_THAT(job.TryRun("reward.name=exact_match"), IsRefused("needs a tokenizer"));
}

TEST_F(OnlineTest, VerifyNamesTheFirstSampleThatDiffersAndShrinksWithARandomReward) {
  const TinyJob job = MakeJob("loss.name=grpo reward.name=test_first_token reward.from=99");
  EXPECT_THAT(job.Verify({"sample.top_k=2"}).message(),
              testing::AllOf(HasSubstr("at step 1, response "), HasSubstr("Every gradient is 0")));
  std::ostringstream table;
  EXPECT_EQ(Verify(job.config(), {.layouts = {"dp=2"}, .shrink = true}, LaunchThreads, table),
            absl::OkStatus());
  EXPECT_THAT(table.str(),
              testing::AllOf(HasSubstr("28 of 28"), testing::Not(HasSubstr("Every gradient"))));
}

TEST_F(OnlineTest, AShrunkenJobKeepsTheColumnsThatItsLossReads) {
  const TinyJob job =
      MakeJob("loss.name=grpo loss.importance=token_truncate reward.name=random trainer.steps=1",
              Repeated(R"({"prompt_ids": [7, 8], "sampler_log_probs": -3})"
                       "\n",
                       3));
  std::ostringstream table;
  EXPECT_EQ(Verify(job.config(), {.layouts = {"dp=2"}, .shrink = true}, LaunchThreads, table),
            absl::OkStatus());
}

// The known rewards are 1, 2 and 6. The response with 6 was cut off.
TEST(RolloutBatchTest, AMaskedResponseCountsInItsGroupAndOneWithoutARewardDoesNot) {
  const Ids prompt = {7};
  const auto rollout = [](const Ids& ids, bool finished, double reward) {
    return Rollout{ids, std::vector<double>(ids.size()), finished, reward};
  };
  const RolloutGroups groups = {{.row = 4,
                                 .prompt = prompt,
                                 .rollouts = {rollout({1, 2}, true, 1), rollout({3}, true, NAN),
                                              rollout({4}, false, 6), rollout({5}, true, 2)}}};
  const auto advantages = [&](const std::string& method, bool masks) {
    Config config;
    Apply("trainer.advantage_eps=0 trainer.advantages=" + method, config);
    Options options = config.Section("trainer");
    Dataset storage;
    const Batch batch = Must(
        BatchOfRollouts(groups, {AdvantageRule(options, "gae", ""), {}, true, masks}, storage));
    EXPECT_THAT(batch.rows(), ElementsAre(4));
    return batch.advantage;
  };
  EXPECT_TRUE(
      Close(advantages("centered", false), at::tensor({-2.0, -2.0, 3.0, -1.0}, at::kDouble)));
  EXPECT_TRUE(
      Close(advantages("leave_one_out", false), at::tensor({-3.0, -3.0, 4.5, -1.5}, at::kDouble)));
  EXPECT_TRUE(
      Close(advantages("group", true), at::tensor({-2.0, -2.0, -1.0}, at::kDouble) / std::sqrt(7)));
}

// A plugin's trainer on ordinary rows. It logs what it samples and decodes.
class Curious : public Trainer {
 public:
  Responses responses() const override { return Responses::kOne; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    const Batch batch = training.DataBatch(step);
    KEEL_ASSIGN_OR_RETURN(const RolloutGroups groups,
                          training.sampling().Sample(batch, {.max_tokens = 3}, "look"));
    KEEL_ASSIGN_OR_RETURN(const std::string text, training.sampling().Decode(groups[0].prompt));
    Metrics metrics = training.Train(batch);
    metrics.Set("prompt_is_decoded", text == "caf\u00e9" ? 1 : 0);
    metrics.SetAll(training.sampling().Measure(groups));
    return metrics;
  }
};
KEEL_REGISTER(Trainer, "test_curious", Curious, "");

TEST(PluginSamplingTest, AnyTrainerCanSampleAndDecode) {
  const Outcome run = TinyJob(R"({"prompt": "caf\u00e9", "response": "b"})")
                          .Run(
                              "trainer.name=test_curious model.vocab_size=463 "
                              "data.tokenizer=tests/data/tokenizer/like_smollm2 dp=2");
  EXPECT_EQ(run["prompt_is_decoded"], 1);
  EXPECT_EQ(run["response_length"], 3);
  EXPECT_GT(run["perf/sampled_tokens_per_second"], 0);
}

TEST(PluginSamplingTest, DecodingTakesOffTheSpaceThatSentencePieceAdds) {
  const Outcome run = TinyJob(R"({"prompt": "caf\u00e9", "response": "b"})")
                          .Run(
                              "trainer.name=test_curious model.vocab_size=1000 "
                              "data.tokenizer=tests/data/tokenizer/like_llama2");
  EXPECT_EQ(run["prompt_is_decoded"], 1);
}

}  // namespace
}  // namespace keel
