// The blocks that attention kernels compute, and how a sliding window is cut into them.
//
// A window's mask is a band. Any band is made of rectangles and triangles, so a kernel needs to
// know nothing of windows, and never visits a pair of tokens outside one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/compute/kernels/flash_attention.h"

namespace keel {

// Which of a block's keys its query number i sees. A block with a mask is square.
enum class BlockMask : uint8_t {
  kNone,      // All of them.
  kCausal,    // Those up to number i. Such a block initialises the result of its queries.
  kReversed,  // Those from number i on, as at the far edge of a window.
};

struct MaskedBlock {
  bool causal() const { return mask == BlockMask::kCausal; }

  Range queries;
  Range keys;
  BlockMask mask = BlockMask::kNone;
};

// The position of each query and key within its own sequence.
struct TokenPositions {
  std::vector<int64_t> queries;
  std::vector<int64_t> keys;
};

// Returns those parts of `blocks` in which a key is fewer than `window` positions before its query.
// The causal parts come first, and none is empty. The keys of a block without a mask must be at
// earlier positions than its queries, and the positions in a causal block must increase.
std::vector<MaskedBlock> WithinWindow(std::span<const MaskedBlock> blocks,
                                      const TokenPositions& positions, int64_t window);

}  // namespace keel
