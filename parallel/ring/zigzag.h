// Which tokens each rank of a ring holds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework/training/architecture/attention.h"

namespace keel {

// Late tokens attend to more than early ones. So each segment is cut into two pieces for each rank,
// and a rank takes the i-th from the start and the i-th from the end.
class Zigzag {
 public:
  Zigzag(const std::vector<Segment>& segments, int rank, int ranks);

  const std::vector<int64_t>& tokens() const { return tokens_; }

  // What this rank's queries see of the keys of `other`, which may be this rank. Ranges index each
  // rank's own tokens.
  std::vector<AttentionBlock> BlocksOver(const Zigzag& other) const;

 private:
  // This rank's part of one segment.
  struct Share {
    Range both() const { return {early.begin, late.end}; }

    int64_t turn = 0;  // The i above.
    Range early;
    Range late;
    std::optional<size_t> prefix;
  };

  std::vector<int64_t> tokens_;
  std::vector<Share> shares_;
};

}  // namespace keel
