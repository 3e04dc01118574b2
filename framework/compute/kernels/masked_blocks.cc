#include "framework/compute/kernels/masked_blocks.h"

#include <algorithm>

namespace keel {
namespace {

// Cuts `tokens` wherever the positions are not consecutive.
std::vector<Range> ConsecutiveRuns(Range tokens, std::span<const int64_t> positions) {
  std::vector<Range> runs;
  for (int64_t i = tokens.begin; i < tokens.end; ++i) {
    if (runs.empty() || positions[i] != positions[i - 1] + 1) runs.push_back({i, i});
    ++runs.back().end;
  }
  return runs;
}

// Adds the blocks in which a run of queries sees a run of earlier keys. The first query's window
// starts at the key `first_seen`, which may lie outside `keys` on either side. Each later query's
// window starts one key later.
void AddEarlierKeys(Range queries, Range keys, int64_t first_seen,
                    std::vector<MaskedBlock>& parts) {
  if (first_seen >= keys.end) return;
  keys.begin = std::max(keys.begin, first_seen);
  const int64_t seeing_all = keys.begin - first_seen;
  if (queries.size() <= seeing_all + 1) return parts.push_back({queries, keys});
  const int64_t side = std::min(queries.size() - seeing_all, keys.size());
  const Range late = {queries.begin + seeing_all, queries.begin + seeing_all + side};
  parts.insert(parts.end(), {{{queries.begin, late.begin}, keys},
                             {late, {keys.begin, keys.begin + side}, BlockMask::kReversed},
                             {late, {keys.begin + side, keys.end}}});
}

// Each stretch of `window` queries sees itself causally, and a triangle of the stretch before it.
void AddOwnKeys(Range queries, Range keys, int64_t window, std::vector<MaskedBlock>& parts) {
  for (int64_t done = 0; done < queries.size(); done += window) {
    const int64_t count = std::min(window, queries.size() - done);
    const Range stretch = {queries.begin + done, queries.begin + done + count};
    const int64_t key = keys.begin + done;
    parts.push_back({stretch, {key, key + count}, BlockMask::kCausal});
    AddEarlierKeys(stretch, {keys.begin, key}, key - window + 1, parts);
  }
}

}  // namespace

std::vector<MaskedBlock> WithinWindow(std::span<const MaskedBlock> blocks,
                                      const TokenPositions& positions, int64_t window) {
  std::vector<MaskedBlock> parts;
  for (const MaskedBlock& block : blocks) {
    const std::vector<Range> key_runs = ConsecutiveRuns(block.keys, positions.keys);
    for (const Range queries : ConsecutiveRuns(block.queries, positions.queries)) {
      for (const Range keys : key_runs) {
        const int64_t distance = positions.queries[queries.begin] - positions.keys[keys.begin];
        if (distance == 0) AddOwnKeys(queries, keys, window, parts);
        if (distance > 0) AddEarlierKeys(queries, keys, keys.begin + distance - window + 1, parts);
      }
    }
  }
  std::erase_if(parts,
                [](const MaskedBlock& part) { return part.queries.empty() || part.keys.empty(); });
  std::ranges::stable_partition(parts, &MaskedBlock::causal);
  return parts;
}

}  // namespace keel
