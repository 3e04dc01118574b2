#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "tests/support/jobs.h"
#include "tests/support/ranks.h"
#include "tests/support/traffic.h"

namespace keel {
namespace {

// The world ranks of a group's members, in the group's order.
std::vector<int64_t> Members(const Group& group, const ParallelState& state) {
  const at::Tensor ranks = at::zeros({group.size()}, at::kLong);
  ranks[group.rank()] = state.world.rank();
  group.AllReduce(ranks).Wait();
  return {ranks.data_ptr<int64_t>(), ranks.data_ptr<int64_t>() + ranks.numel()};
}

TEST(GridTest, RanksThatShareAMicroBatchAreNeighbours) {
  OnRanks({.dp = 2, .sp = 3, .cp = 1, .tp = 1, .pp = 1}, [](const ParallelState& state) {
    using List = std::vector<int64_t>;
    const int rank = state.world.rank();
    EXPECT_EQ(state.place.dp, rank / 3);
    EXPECT_EQ(Members(state.sp, state), (rank < 3 ? List{0, 1, 2} : List{3, 4, 5}));
    EXPECT_EQ(Members(state.sequence, state), Members(state.sp, state));
    EXPECT_EQ(Members(state.replicas, state), (List{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(Members(state.tp, state), List{rank});
  });
}

TEST(GridTest, TheOrderOfTheAxesCanBeChosen) {
  TinyJob(RaggedRows(1, 1))
      .OnEngines("dp=2 tp=2 order=dp-pp-cp-sp-tp", [](Engine& engine, const Batch&) {
        const ParallelState& state = engine.state();
        const int64_t dp = state.world.rank() % 2;
        EXPECT_EQ(state.place.dp, dp);
        EXPECT_THAT(Members(state.tp, state), testing::ElementsAre(dp, dp + 2));
      });
}

TEST(GridTest, GroupsWithTheSameMembersShareAConnection) {
  const TinyJob job(RaggedRows(1, 1), "backend=test_counting");
  for (const auto& [layout, ranks, connections] : {
           std::tuple{"dp=2", 2, 1},
           {"tp=2", 2, 1},
           {"sp=2", 2, 2},       // The replicas are kept apart from attention's exchanges.
           {"dp=2 sp=2", 4, 2},  // The world with the replicas, and sp with the sequence.
           {"sp=2 cp=2", 4, 4},  // The world with the sequence, sp, cp, and the replicas.
           {"dp=2 pp=2", 4, 3},  // The world, pp with its ends, and the replicas.
       }) {
    TakeTraffic();
    job.OnEngines(layout, [](Engine&, const Batch&) {});
    EXPECT_EQ(TakeTraffic().connections, ranks * connections) << layout;
  }
}

// The grid, backwards in strides of 3, so that the rank that logs is first on no axis.
class Shuffled : public Mesh {
 public:
  explicit Shuffled(Options& options) : grid_(Must(Registry<Mesh>::Make("grid", options))) {}

  Axes Locate(const Layout& layout, int rank) const override {
    return grid_->Locate(layout, layout.ranks() - 1 - rank * 3 % layout.ranks());
  }

 private:
  std::unique_ptr<Mesh> grid_;
};
KEEL_REGISTER(Mesh, "test_shuffled", Shuffled, "");

TEST(MeshModuleTest, AnotherParallelStateTrainsUnchanged) {
  const TinyJob job(RaggedRows(6, 1),
                    "loss.name=dpo model.tie_word_embeddings=true state=test_shuffled");
  EXPECT_EQ(job.Verify({"dp=2,sp=2,pp=2,zero=3", "cp=2,tp=2"}), absl::OkStatus());
}

}  // namespace
}  // namespace keel
