// Assigns tokens to the ranks of a ring in a zigzag, to balance the work of causal attention.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework/training/architecture/attention.h"

namespace keel {

// Under a causal mask, late tokens attend to more keys than early ones. So each segment is cut into
// 2 * ranks pieces, and a rank takes the i-th piece from the start and the i-th from the end.
class Zigzag {
 public:
  Zigzag(const std::vector<Segment>& segments, int rank, int ranks);

  // Returns the indices in the micro-batch of the tokens that this rank holds.
  const std::vector<int64_t>& tokens() const { return tokens_; }

  // Returns the blocks in which this rank's queries attend to the keys of `other`, which may be
  // this rank. Query ranges index this rank's tokens, and key ranges index those of `other`.
  std::vector<AttentionBlock> BlocksOver(const Zigzag& other) const;

 private:
  // This rank's part of one segment.
  struct Share {
    Range both() const { return {early.begin, late.end}; }

    int64_t turn = 0;  // The index i of this rank's two pieces.
    Range early;
    Range late;
    std::optional<size_t> prefix;
  };

  std::vector<int64_t> tokens_;
  std::vector<Share> shares_;
};

}  // namespace keel
