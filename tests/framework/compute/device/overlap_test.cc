// On a GPU, communication must run beside compute. The mirror shows whether any was launched
// between the start of a collective and the wait for it.

#include "tests/support/runs.h"
#include "tests/support/strict_backend.h"

namespace keel {
namespace {

// Rank 0's collectives in the second step, which has one micro-batch of three layers.
std::map<std::string, Overlaps> OverlapsOfAStep(const std::string& layout) {
  const TinyJob job(RaggedRows(8, 1),
                    "run.device=test_mirror model.num_hidden_layers=3 trainer.steps=3 log.every=3");
  std::map<std::string, Overlaps> found;
  Must(TinyRun(job).Train(layout, -1, [&](int rank, int64_t next) {
    const auto seen = TakeOverlaps();
    if (rank == 0 && next == 3) found = seen;
  }));
  return found;
}

// The bundles are the embedding, three layers, the final norm and the head. The first two have no
// matmul before them, and nor has the head, which is gathered during the final norm.
TEST(OverlapTest, ZeroGathersEachUpdatedLayerDuringTheOneBefore) {
  for (const char* zero : {"1", "2"}) {
    const Overlaps gathers = OverlapsOfAStep(absl::StrCat("dp=2 zero=", zero))["all-gather"];
    EXPECT_EQ(gathers.calls, 6);
    EXPECT_EQ(gathers.hidden, 3);
  }
}

// In each layer and pass, the first chunk's arrival and the last one's return are exposed.
TEST(OverlapTest, UlyssesHidesHalfOfItsExchanges) {
  const Overlaps exchanges = OverlapsOfAStep("sp=2")["all-to-all"];
  EXPECT_EQ(exchanges.calls, 3 * 2 * 4);
  EXPECT_EQ(exchanges.hidden, 3 * 2 * 2);
  const Overlaps without = OverlapsOfAStep("sp=2 overlap=off")["all-to-all"];
  EXPECT_EQ(without.calls, 3 * 2 * 2);
  EXPECT_EQ(without.hidden, 0);
}

// A layer has two column and two row matmuls. The embedding and the final norm add one exposed
// collective of each kind, and the second half of each row matmul's sum is exposed too.
TEST(OverlapTest, TensorParallelismHidesAllButTheLastHalfOfEachSum) {
  auto found = OverlapsOfAStep("tp=2");
  EXPECT_EQ(found["all-gather"].calls, 3 * 4 + 2);
  EXPECT_EQ(found["all-gather"].hidden, 3 * 4);
  EXPECT_EQ(found["reduce-scatter"].calls, 3 * 6 + 2);
  EXPECT_EQ(found["reduce-scatter"].hidden, 3 * 4);
}

TEST(OverlapTest, ItChangesNoNumberWhateverTheHeadsAndTokens) {
  const auto on = [](std::vector<std::string> layouts) {
    for (std::string& layout : layouts) layout += " overlap=on";
    return layouts;
  };
  const std::string pairs = "loss.name=dpo model.num_hidden_layers=1 ";
  ExpectAsOnOneRank(TinyJob(RaggedRows(3, 1), pairs + "model.num_attention_heads=12 "
                                                      "model.num_key_value_heads=3 "
                                                      "model.attention_bias=true"),
                    on({"sp=2", "sp=3", "sp=5", "sp=2 cp=2", "tp=2 sp=2 recompute=selective"}));
  ExpectAsOnOneRank(TinyJob(IdsPair({1}, {2}, {3}), pairs), on({"sp=4", "sp=5", "tp=4"}));
  ExpectAsOnOneRank(TinyJob(RaggedRows(3, 1), pairs + "model.num_key_value_heads=4"),
                    on({"sp=2 recompute=full"}));
}

}  // namespace
}  // namespace keel
