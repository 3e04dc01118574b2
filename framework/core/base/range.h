// Half-open ranges of tokens, heads, rows or layers.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace keel {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  bool contains(int64_t index) const { return index >= begin && index < end; }
  bool operator==(const Range&) const = default;

  // Splits the range into `parts` consecutive pieces whose sizes differ by at most 1, and returns
  // piece number `index`. Some pieces may be empty.
  Range Part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }
};

// Returns begin, begin + 1, ..., end - 1.
inline std::vector<int64_t> Indices(Range range) {
  std::vector<int64_t> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

inline int64_t DivideRoundingUp(int64_t count, int64_t parts) {
  return (count + parts - 1) / parts;
}

}  // namespace keel
