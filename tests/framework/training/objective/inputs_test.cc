// What a loss can ask for, and sums of losses, against values worked by hand.

#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

class Echo : public SequenceLoss {
 public:
  Needs needs() const override {
    return {
        .responses = Responses::kPair,
        .columns = {{"token", Per::kToken}, {"side", Per::kSequence}, {"row", Per::kExample, 100}}};
  }

  void Compute(const SequenceScores& in, Terms& out) const override {
    out.Minimize("x", PerToken(-in.log_prob()));
    // Times the id, so that a number with the wrong token shows.
    const auto report = [&](const char* name, const at::Tensor& x) {
      out.ReportSum(name, PerToken(x * in.token_id()));
    };
    report("position", in.position());
    report("sequence_length", in.sequence_length());
    report("response_length", in.response_length());
    report("token", in.column("token"));
    report("side", in.column("side"));
    report("row", in.column("row"));
    out.ReportSum("last", PerSequence(in.Last(in.token_id()) * in.sequence_column("side")));
    out.ReportSum("rows", PerExample(in.example_column("row")));
  }
};
KEEL_REGISTER_LOSS("test_echo", Echo);

// In the second row nothing predicts the first tokens, 9 and 9, so they and their numbers drop out.
TEST(InputsTest, NumbersStayWithTheirTokensOnEveryLayout) {
  const TinyJob job(
      R"({"prompt_ids": [7, 7], "chosen_ids": [1, 2], "rejected_ids": [3], "token": [[10, 20], [30]], "side": [1, 2], "row": 5})"
      "\n"
      R"({"prompt_ids": [], "chosen_ids": [9, 4], "rejected_ids": [9, 5, 6], "token": [[99, 1], [99, 2, 3]], "side": [3, 4]})",
      "loss.name=test_echo");
  for (const char* layout : {"", "dp=2", "sp=4", "cp=2 tp=2", "pp=2 budget=1"}) {
    SCOPED_TRACE(layout);
    const Outcome run = job.Run(layout);
    EXPECT_EQ(run["position"], 1 * 2 + 2 * 3 + 3 * 2 + 4 * 1 + 5 * 1 + 6 * 2);
    EXPECT_EQ(run["sequence_length"], (1 + 2) * 4 + 3 * 3 + 4 * 2 + (5 + 6) * 3);
    EXPECT_EQ(run["response_length"], (1 + 2) * 2 + 3 * 1 + 4 * 1 + (5 + 6) * 2);
    EXPECT_EQ(run["token"], 1 * 10 + 2 * 20 + 3 * 30 + 4 * 1 + 5 * 2 + 6 * 3);
    EXPECT_EQ(run["side"], (1 + 2) * 1 + 3 * 2 + 4 * 3 + (5 + 6) * 4);
    EXPECT_EQ(run["row"], (1 + 2 + 3) * 5 + (4 + 5 + 6) * 100);
    EXPECT_EQ(run["last"], 2 * 1 + 3 * 2 + 4 * 3 + 6 * 4);
    EXPECT_EQ(run["rows"], 105);
  }
}

TEST(InputsTest, OnlyWhatIsReadIsComputed) {
  const auto reads = [](const char* settings) {
    ScoreSet scores;
    TinyJob(RaggedRows(2, 1)).OnEngines(settings, [&](Engine& engine, const Batch& batch) {
      scores = engine.Plan(batch).objective.record.reads;
    });
    return scores;
  };
  EXPECT_EQ(reads("loss.report_accuracy=false"), ScoreSet{Score::kLogProb});
  EXPECT_EQ(reads("loss.z_loss=1"),
            (ScoreSet{Score::kLogProb, Score::kLogSumExp, Score::kTopIsRight}));
  EXPECT_EQ(reads("loss.name=reward"), ScoreSet{Score::kScalar});
}

// A token's loss under test_given is its id, and DPO starts at log 2.
TEST(SumTest, CoefficientsMultiplyTermsAndATokenLossSeesOneSide) {
  const TinyJob job(IdsPair({7}, {2, 4}, {9}) + IdsPair({7, 7, 7}, {6}, {1, 1, 1}),
                    "loss.name=[dpo,sft] loss.dpo.coefficient=2 loss.sft.name=test_given "
                    "loss.sft.coefficient=0.5");
  for (const char* layout : {"", "sp=4", "dp=2 budget=1"}) {
    const Outcome run = job.Run(layout);
    EXPECT_EQ(run["sft/given"], 4);
    EXPECT_EQ(run["sft/count"], 3);
    EXPECT_NEAR(run["dpo/dpo"], 0.693147, 5e-7);
    EXPECT_NEAR(run["loss"], 2 * 0.693147 + 0.5 * 4, 1e-6);
    EXPECT_NEAR(run["loss_max"], 2 * 0.693147 + 0.5 * 6, 1e-6);
  }
  EXPECT_EQ(job.Run("loss.sft.on=rejected")["sft/given"], 3);
  EXPECT_EQ(job.Run("loss.sft.on=both")["sft/total"], 24);
}

TEST(SumTest, TakesThePathOfItsWidestMember) {
  const TinyJob job(RaggedRows(4, 1), "sp=2");
  EXPECT_EQ(job.Run("loss.name=[cross_entropy,dft]")["perf/loss_exchange_bytes"], 0);
  EXPECT_GT(job.Run("loss.name=[cross_entropy,simpo]")["perf/loss_exchange_bytes"], 0);
}

TEST(SumTest, WhatCannotBeSummedIsRefused) {
  const TinyJob job(RaggedRows(4, 1));
  EXPECT_THAT(job.TryRun("loss.name=[dpo,grpo]"), IsRefused("\"dpo\" needs another shape"));
  EXPECT_THAT(job.TryRun("loss.name=[reward,dpo]"), IsRefused("\"dpo\" needs logits"));
  EXPECT_THAT(job.TryRun("loss.name=[reward,cross_entropy]"),
              IsRefused("\"cross_entropy\" reads log_prob()"));
  EXPECT_THAT(job.TryRun("loss.name=[dpo,dpo]"), IsRefused("a word of its own"));
  EXPECT_THAT(job.TryRun("loss.name=[]"), IsRefused("one or more"));
  EXPECT_THAT(job.TryRun("loss.name=[dpo,simp]"), IsRefused("did you mean \"simpo\""));
  EXPECT_THAT(job.TryRun("loss.name=[dpo,simpo] loss.gamma=1"),
              IsRefused("did you mean \"loss.simpo.gamma\""));
  EXPECT_THAT(job.TryRun("loss.name=[eval] loss.eval.name=dpo"), IsRefused("must rename"));
}

// Goes wrong only at the id 36, which the start-up check does not meet: it takes the first rows.
class Fragile : public TokenLoss {
 public:
  explicit Fragile(Options& options)
      : fault_(options.Choice("fault", {"nan", "nan_report", "throws", "shape", "reads", "logits"},
                              "")) {}

  Needs needs() const override { return {.logit_values = 1}; }

  std::vector<at::Tensor> FromLogits(const Logits& logits) const override {
    if (Breaks("logits", logits.token_id)) throw std::runtime_error("oh no");
    return {logits.model.mean(1)};
  }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor x = in.from_logits();
    const auto spoilt = [&](const char* fault) {
      return Breaks(fault, in.token_id()) ? x * NAN : x;
    };
    out.Report("first", PerToken(spoilt("nan_report")));
    // The dry run's placeholder is 1, so these happen only in the real pass, on one rank.
    const bool real = (x != 1).any().item<bool>();
    if (real && Breaks("throws", in.token_id())) throw 7;
    if (real && Breaks("reads", in.token_id())) in.entropy();
    out.Minimize("second",
                 PerToken(real && Breaks("shape", in.token_id()) ? x.sum() : spoilt("nan")));
  }

 private:
  bool Breaks(std::string_view fault, const at::Tensor& ids) const {
    return fault_ == fault && (ids == 36).any().item<bool>();
  }

  std::string fault_;
};
KEEL_REGISTER_LOSS("test_fragile", Fragile);

TEST(FaultyLossTest, AFaultOnOneRankInMidRunIsNamedAndEndsAllRanks) {
  const TinyJob job(Repeated(IdsRow({1}, {2, 3}), 6) + IdsRow({1}, {2, 36}),
                    "loss.name=test_fragile dp=2 tp=2 pp=2 zero=3");
  const std::map<std::string, std::string> messages = {
      {"nan", "not finite: loss, second"},
      {"nan_report", "not finite: first"},
      {"throws", "after its term \"first\""},
      {"shape", "its term \"second\" the shape []"},
      {"reads", "read entropy(), which its dry run did not"},
      {"logits", "in FromLogits: oh no"}};
  for (const auto& [fault, message] : messages) {
    EXPECT_THAT(job.TryRun("loss.fault=" + fault).status().message(),
                testing::AllOf(HasSubstr("\"test_fragile\""), HasSubstr(message)));
  }
}

}  // namespace
}  // namespace keel
