// How a sliding window is cut into blocks.

#include <set>

#include <gtest/gtest.h>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/training/architecture/attention.h"
#include "parallel/ring/zigzag.h"

namespace keel {
namespace {

// The segments are a shared prompt, two responses and a sequence of its own.
TEST(WindowBlocksTest, CoverExactlyThePairsInsideTheWindowOnAnyRing) {
  const std::vector<Segment> segments = {{{0, 9}}, {{9, 11}, 0}, {{11, 28}, 0}, {{28, 47}}};
  const std::vector<int64_t> position = PositionsOfTokens(segments);
  for (const int64_t window : {1, 2, 5, 9, 30}) {
    std::multiset<std::pair<int64_t, int64_t>> expected;
    for (int64_t q = 0; q < 47; ++q) {
      const int64_t start = q < 9 ? 0 : (q < 11 ? 9 : (q < 28 ? 11 : 28));
      for (int64_t k = 0; k <= q; ++k) {
        if ((k >= start || (k < 9 && q < 28)) && position[q] - position[k] < window)
          expected.emplace(q, k);
      }
    }
    for (const int ranks : {1, 2, 3}) {
      std::multiset<std::pair<int64_t, int64_t>> visited;
      for (int pair = 0; pair < ranks * ranks; ++pair) {
        const Zigzag mine(segments, pair / ranks, ranks);
        const Zigzag theirs(segments, pair % ranks, ranks);
        TokenPositions positions;
        for (const int64_t token : mine.tokens()) positions.queries.push_back(position[token]);
        for (const int64_t token : theirs.tokens()) positions.keys.push_back(position[token]);
        const AttentionPlan plan =
            AttentionPlan(mine.BlocksOver(theirs), positions).With({.window = window});
        for (const auto& [queries, keys, mask] : plan.blocks()) {
          for (int64_t q = 0; q < queries.size(); ++q) {
            const Range seen = {mask == BlockMask::kReversed ? q : 0,
                                mask == BlockMask::kCausal ? q + 1 : keys.size()};
            for (const int64_t k : Indices(seen))
              visited.emplace(mine.tokens()[queries.begin + q], theirs.tokens()[keys.begin + k]);
          }
        }
      }
      EXPECT_EQ(visited, expected) << "window " << window << " on " << ranks << " ranks";
    }
  }
}

}  // namespace
}  // namespace keel
