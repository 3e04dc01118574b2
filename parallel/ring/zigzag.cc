#include "parallel/ring/zigzag.h"

namespace keel {

Zigzag::Zigzag(const std::vector<Segment>& segments, int rank, int ranks) {
  for (const Segment& segment : segments) {
    const auto take = [&](int64_t piece) {
      const Range taken = segment.tokens.Part(piece, 2 * ranks);
      for (int64_t token = taken.begin; token < taken.end; ++token) tokens_.push_back(token);
      return Range{std::ssize(tokens_) - taken.size(), std::ssize(tokens_)};
    };
    // The turn rotates with each segment, so that the leftover tokens of short segments do not all
    // go to the same rank.
    const int64_t turn = (rank + std::ssize(shares_)) % ranks;
    shares_.push_back({turn, take(turn), take(2 * ranks - 1 - turn), segment.prefix});
  }
}

std::vector<AttentionBlock> Zigzag::BlocksOver(const Zigzag& other) const {
  std::vector<AttentionBlock> blocks;
  for (size_t i = 0; i < shares_.size(); ++i) {
    const Share& mine = shares_[i];
    const Share& theirs = other.shares_[i];
    if (theirs.turn == mine.turn) {
      blocks.push_back({.queries = mine.both(), .keys = theirs.both(), .causal = true});
    } else if (theirs.turn < mine.turn) {  // Their pieces come before and after both of mine.
      blocks.push_back({.queries = mine.both(), .keys = theirs.early});
    } else {
      blocks.push_back({.queries = mine.late, .keys = theirs.both()});
    }
    if (mine.prefix) {
      blocks.push_back({.queries = mine.both(), .keys = other.shares_[*mine.prefix].both()});
    }
  }
  return blocks;
}

}  // namespace keel
