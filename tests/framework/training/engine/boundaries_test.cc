// Empty shards, and sequences that cross the edge of one.

#include <cmath>

#include "tests/support/jobs.h"

namespace keel {
namespace {

TEST(BoundariesTest, RanksWithNoScoredToken) {
  ExpectAsOnOneRank(TinyJob(IdsRow(RandomIds(14, 1), {3, 4})), {"sp=4", "cp=4"});
  ExpectAsOnOneRank(TinyJob(IdsPair(RandomIds(14, 1), {3}, {4}), "loss.name=dpo"),
                    {"sp=4", "cp=4"});
  ExpectAsOnOneRank(TinyJob(IdsRow(RandomIds(14, 1), {3, 4}), "loss.name=test_pooled"),
                    {"sp=4", "cp=4"});
}

TEST(BoundariesTest, RanksWithNoTokenAtAll) {
  ExpectAsOnOneRank(TinyJob(IdsRow({1}, {2})),
                    {"sp=3", "cp=3", "dp=2", "dp=2 sp=2 cp=2", "dp=2 tp=2 pp=2"});
  ExpectAsOnOneRank(TinyJob(IdsPair({1}, {2}, {3}), "loss.name=dpo"), {"sp=4", "dp=3 sp=2"});
}

TEST(BoundariesTest, EmptyMicroBatchesFillInForARankWithFewer) {
  const std::string rows =
      IdsPair({1}, RandomIds(20, 1), {2}) + Repeated(IdsPair({3}, {4, 5}, {6}), 4);
  ExpectAsOnOneRank(TinyJob(rows, "loss.name=dpo"), {"dp=2 budget=1", "dp=2 sp=2 budget=1"});
}

TEST(BoundariesTest, NoTargetIsLostAtAShardEdge) {
  const TinyJob job(IdsRow({}, RandomIds(12, 1)), "loss.name=test_given");
  EXPECT_EQ(job.Run("sp=3")["count"], 11);
  EXPECT_EQ(job.Run("cp=3")["count"], 11);
  EXPECT_EQ(job.Run("sp=3")["tokens"], 11);
}

TEST(BoundariesTest, WeightsStayWithTheirTokens) {
  for (const int length : {2, 5, 13, 17}) {
    const Ids ids = RandomIds(length, length);
    double weighted = 0;
    for (int position = 1; position < length; ++position) weighted += ids[position] * position;
    const TinyJob job(IdsRow({}, ids), "loss.name=test_given loss.weight_by_position=true");
    for (const char* layout : {"sp=4", "cp=4"}) {
      const Outcome run = job.Run(layout);
      EXPECT_EQ(run["count"], length - 1);
      EXPECT_NEAR(run["loss"], weighted / (length * (length - 1) / 2.0), 1e-12);
      EXPECT_TRUE(Close(run.gradients, job.Run().gradients));
    }
  }
}

TEST(BoundariesTest, PackedDocumentsDoNotSeeEachOther) {
  const std::string first = IdsRow({}, RandomIds(3, 1));
  const std::string last = IdsRow({}, RandomIds(6, 3));
  const auto total = [](const std::string& rows, std::string_view layout) {
    const Outcome run = TinyJob(rows).Run(layout);
    return run["loss"] * run["tokens"];
  };
  const double others = total(first, "") + total(last, "");
  for (const std::string& middle : {IdsRow({}, RandomIds(7, 2)), IdsRow({}, RandomIds(7, 4))}) {
    const std::string rows = absl::StrCat(first, middle, last);
    for (const char* layout : {"sp=2", "cp=2"}) {
      EXPECT_NEAR(total(rows, layout) - total(middle, ""), others, 1e-11);
      EXPECT_TRUE(
          Close(TinyJob(rows).Run(layout).gradients, TinyJob(rows).Run("budget=1").gradients));
    }
  }
}

// Where the policy is the reference, DPO's gradient is beta / 2 times the difference between the
// gradients of the two sequences' summed cross-entropies.
TEST(BoundariesTest, ASharedPromptIsAsTwoSeparateSequences) {
  const Ids chosen = {5, 6, 7};
  const Ids rejected = {8, 9};
  for (const int prompt_length : {0, 1, 2, 9}) {
    const Ids prompt = RandomIds(prompt_length, 1);
    const Outcome good = TinyJob(IdsRow(prompt, chosen)).Run("loss.average=sequence_sums");
    const Outcome bad = TinyJob(IdsRow(prompt, rejected)).Run("loss.average=sequence_sums");
    NamedTensors expected;
    for (const auto& [name, grad] : good.gradients) {
      expected[name] = 0.05 * (grad - bad.gradients.at(name));
    }
    for (const char* layout : {"", "sp=3", "cp=3", "cp=2 sp=2"}) {
      const Outcome pair = TinyJob(IdsPair(prompt, chosen, rejected), "loss.name=dpo").Run(layout);
      EXPECT_EQ(pair["tokens"], prompt.empty() ? 3 : 5);
      EXPECT_TRUE(Close(pair.gradients, expected)) << prompt_length << " " << layout;
    }
  }
}

TEST(BoundariesTest, PackedDpoStartsAtLogTwo) {
  const TinyJob job(RaggedRows(9, 1), "loss.name=dpo trainer.head_chunk_tokens=7");
  for (const char* layout : {"", "sp=3", "dp=2 budget=30", "run.dtype=float32 sp=2",
                             "run.dtype=bfloat16 cp=2 tp=2 zero=3"}) {
    const Outcome run = job.Run(layout);
    EXPECT_NEAR(run["loss"], 0.693147180559945, 1e-12) << layout;
    EXPECT_EQ(run["accuracy"], 0) << layout;
  }
}

TEST(BoundariesTest, HeadsThatDoNotDivideAmongRanks) {
  const auto heads = [](int queries, int keys) {
    return TinyJob(RaggedRows(3, 2), absl::StrCat("loss.name=dpo model.num_attention_heads=",
                                                  queries, " model.num_key_value_heads=", keys));
  };
  ExpectAsOnOneRank(heads(8, 2), {"sp=4", "sp=3"});
  ExpectAsOnOneRank(heads(9, 3), {"sp=2", "sp=4"});
  ExpectAsOnOneRank(heads(2, 1), {"sp=4", "cp=4"});
}

}  // namespace
}  // namespace keel
