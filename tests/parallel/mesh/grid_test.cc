#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "tests/support/ranks.h"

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

}  // namespace
}  // namespace keel
