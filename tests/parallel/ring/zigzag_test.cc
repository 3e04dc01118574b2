#include "parallel/ring/zigzag.h"

#include <set>

#include <gmock/gmock.h>

namespace keel {
namespace {

using Pairs = std::multiset<std::pair<int64_t, int64_t>>;

// The (query, key) pairs of tokens that one rank works through.
Pairs Attended(const std::vector<Segment>& segments, int rank, int ranks) {
  const Zigzag mine(segments, rank, ranks);
  Pairs pairs;
  for (int source = 0; source < ranks; ++source) {
    const Zigzag theirs(segments, source, ranks);
    for (const auto& [queries, keys, causal] : mine.BlocksOver(theirs)) {
      for (int64_t q = 0; q < queries.size(); ++q) {
        for (int64_t k = 0; k < (causal ? q + 1 : keys.size()); ++k) {
          pairs.emplace(mine.tokens()[queries.begin + q], theirs.tokens()[keys.begin + k]);
        }
      }
    }
  }
  return pairs;
}

TEST(ZigzagTest, EveryAllowedPairIsAttendedOnce) {
  const std::vector<Segment> segments = {
      {{0, 5}}, {{5, 6}, 0}, {{6, 19}, 0}, {{19, 21}}, {{21, 38}}};
  Pairs expected;
  for (const auto& [tokens, prefix] : segments) {
    for (int64_t q = tokens.begin; q < tokens.end; ++q) {
      for (int64_t k = tokens.begin; k <= q; ++k) expected.emplace(q, k);
      for (int64_t k = 0; prefix && k < 5; ++k) expected.emplace(q, k);
    }
  }
  for (const int ranks : {2, 3, 5}) {
    Pairs all;
    for (int rank = 0; rank < ranks; ++rank) all.merge(Attended(segments, rank, ranks));
    EXPECT_EQ(all, expected) << ranks;
  }
}

TEST(ZigzagTest, CausalWorkIsBalanced) {
  const std::vector<Segment> segments = {{{0, 16}}, {{16, 80}, 0}};
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_EQ(Attended(segments, rank, 4).size(), 80 * 81 / 2 / 4);
  }
}

TEST(ZigzagTest, ShortSegmentsAreSpreadOverTheRanks) {
  std::vector<Segment> segments(12);
  for (int64_t i = 0; i < 12; ++i) segments[i] = {{i, i + 1}};
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(Zigzag(segments, rank, 4).tokens().size(), 3);
}

}  // namespace
}  // namespace keel
