// Advantages, the old policy and the order of a round's steps.

#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::ElementsAre;

// Logs, as "advantage_N", the advantage of the tokens whose id is N.
class ShowAdvantages : public TokenLoss {
 public:
  Needs needs() const override { return {.responses = Responses::kGroup}; }

  void Compute(const TokenScores& in, Terms& out) const override {
    out.Minimize("x", PerToken(-in.advantage() * in.log_prob()));
    for (int id = 1; id <= 5; ++id) {
      out.Report(absl::StrCat("advantage_", id),
                 PerToken(in.advantage()).WeightedBy(in.token_id() == id));
    }
  }
};
KEEL_REGISTER_LOSS("test_advantages", ShowAdvantages);

void ExpectAdvantages(const Outcome& run, const std::vector<double>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string key = absl::StrCat("advantage_", i + 1);
    const auto step = std::ranges::find_if(
        run.steps, [&](const Metrics& each) { return each.Find(key).has_value(); });
    ASSERT_NE(step, run.steps.end()) << key;
    EXPECT_NEAR(step->At(key), expected[i], 1e-12) << key;
  }
}

std::vector<double> Column(const Outcome& run, std::string_view key) {
  std::vector<double> values(run.steps.size());
  std::ranges::transform(run.steps, values.begin(),
                         [&](const Metrics& step) { return step.At(key); });
  return values;
}

// The rewards 1, 3 and 5 have the mean 3 and the sample deviation 2.
TEST(PolicyTest, GroupAdvantages) {
  const TinyJob job(
      IdsGroup({7}, {{1, 1}, {2}, {3}}, R"("rewards": [1, 3, 5])") +
          IdsGroup({7}, {{4}, {4}, {4}}, R"("rewards": [0.3, 0.30000000000000004, 0.3])") +
          IdsGroup({7}, {{5}}, R"("rewards": [true])"),
      "loss.name=test_advantages");
  ExpectAdvantages(job.Run("trainer.advantage_eps=0 dp=2 sp=2"), {-1, 0, 1, 0, 0});
  ExpectAdvantages(job.Run("trainer.advantage_eps=2"), {-0.5, 0, 0.5, 0, 0});
  ExpectAdvantages(job.Run("trainer.advantages=centered"), {-2, 0, 2, 0, 0});
  EXPECT_NEAR(job.Run()["mean_reward"], 10.9 / 7, 1e-12);
}

TEST(PolicyTest, WhiteningIsOverTheWholeRoundOnEveryLayout) {
  const TinyJob job(IdsGroup({7}, {{1}, {2}}, R"("advantages": [0, 0])") +
                        IdsGroup({7}, {{3}, {4}}, R"("advantages": [4, 4])"),
                    "loss.name=test_advantages trainer.advantages=given");
  ExpectAdvantages(job.Run(), {0, 0, 4, 4});
  for (const char* split :
       {"", "dp=2", "budget=1", "trainer.global_batch=1 trainer.mini_batches=2 trainer.steps=2"}) {
    ExpectAdvantages(job.Run(absl::StrCat("trainer.whiten=true ", split)), {-1, -1, 1, 1});
  }
  ExpectAdvantages(job.Run("trainer.whiten=true trainer.global_batch=1 trainer.steps=2"),
                   {0, 0, 0, 0});
}

// Five rows make the batches A, B and C of 2, 2 and 1, and so the rounds AB and C.
TEST(PolicyTest, EachMiniBatchOfEachPassIsAStepAndARoundSharesItsOldPolicy) {
  const TinyJob job(
      RaggedRollouts(5),
      "loss.name=ppo trainer.global_batch=2 trainer.mini_batches=2 trainer.inner_epochs=2");
  Config config = job.config("trainer.epochs=2");
  const Outcome run = Must(TryRun(config));
  const double a = 0.5;
  const double b = 7.0 / 6;
  const double c = 5.0 / 3;
  EXPECT_THAT(Column(run, "mean_reward"),
              testing::Pointwise(testing::DoubleEq(), {a, b, a, b, c, c, a, b, a, b, c, c}));
  std::vector<bool> moved;
  for (const double kl : Column(run, "ppo_kl")) moved.push_back(std::abs(kl) > 1e-12);
  EXPECT_THAT(moved, ElementsAre(0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 1));
}

// Step 2 meets the batch again. Its ppo_kl is then the rise in the batch's cross-entropy.
TEST(PolicyTest, TheOldPolicyIsTheModelAsTheRoundStarted) {
  const Outcome run = TinyJob(RaggedRollouts(3))
                          .Run(
                              "loss.name=[ppo,cross_entropy] loss.cross_entropy.coefficient=0 "
                              "trainer.inner_epochs=2 trainer.steps=2 sp=2 pp=2");
  const std::vector<double> nll = Column(run, "cross_entropy/cross_entropy");
  EXPECT_GT(std::abs(nll[1] - nll[0]), 1e-3);
  EXPECT_NEAR(run.steps[1].At("ppo/ppo_kl"), nll[1] - nll[0], 1e-12);
}

// All weights are 0, so each log-probability is -log 37.
TEST(PolicyTest, RowsThatGiveOldLogProbsKeepThemAndOthersHaveThemComputed) {
  const Outcome run = TinyJob(IdsGroup({7}, {{1}, {2, 3}},
                                       R"("rewards": [0, 1], "old_log_probs": [[-1], [-2, -3]])") +
                              IdsGroup({7}, {{4}}, R"("rewards": [0], "old_log_probs": null)"))
                          .Run("loss.name=grpo model.initializer_range=0 dp=2");
  EXPECT_NEAR(run["ppo_kl"], (3 * 3.610918 - 6) / 4, 1e-6);
}

TEST(PolicyTest, NumbersThatWouldBeMisreadAreRefused) {
  const auto run = [](const std::string& numbers, const std::string& settings = "") {
    return TinyJob(IdsGroup({7}, {{1}, {2, 3}}, numbers)).TryRun("loss.name=grpo " + settings);
  };
  EXPECT_THAT(run(R"("rewards": 1)"), IsRefused("rows.jsonl:1", "an item for each response"));
  EXPECT_THAT(run(R"("rewards": [0, 1], "old_log_probs": [-3, -7])"),
              IsRefused("an item for each token"));
  EXPECT_THAT(run(R"("rewards": [0, 1], "old_log_probs": [[3], [3, 4]])"), IsRefused("at most 0"));
  EXPECT_THAT(run(R"("rewards": [0, 1])", "trainer.old_log_probs_key=old"),
              IsRefused("no key \"old\""));
  EXPECT_THAT(run(R"("rewards": [0, 1], "w": -1)",
                  "loss.name=[grpo,cross_entropy] loss.cross_entropy.row_weight_key=w"),
              IsRefused("rows.jsonl:1", "at least 0"));
}

TEST(PolicyTest, ThePolicyLossIsTheSameOnAnySplitOnceTheRatioHasLeftOne) {
  const TinyJob job(RaggedRollouts(8),
                    "loss.name=ppo trainer.global_batch=4 trainer.mini_batches=2 "
                    "trainer.inner_epochs=2 trainer.steps=4");
  const Outcome reference = job.Run();
  EXPECT_GT(reference.steps[3].At("clip_fraction"), 0);
  for (const char* layout : {"sp=2", "budget=1", "sp=2 budget=7"}) {
    EXPECT_THAT(Column(job.Run(layout), "pg_loss"),
                testing::Pointwise(testing::DoubleNear(1e-12), Column(reference, "pg_loss")));
  }
}

}  // namespace
}  // namespace keel
