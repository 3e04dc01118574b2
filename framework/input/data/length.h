// Decides which tokens of a row are kept: it applies data.max_length, and drops useless rows.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/data/owned_example.h"

namespace keel {

enum class Overflow : uint8_t { kTruncate, kDrop, kRefuse };

struct LengthCounts {
  LengthCounts& operator+=(const LengthCounts& other);

  int64_t dropped_as_too_long() const {
    return dropped_rows - empty_documents - unscored_rows - equal_pairs;
  }

  int64_t truncated_rows = 0;  // Rows that were kept with a response truncated.
  int64_t dropped_rows = 0;
  // The next three count those of the dropped rows that were not too long.
  int64_t empty_documents = 0;  // Documents with no token to predict.
  int64_t unscored_rows = 0;    // Rows that mark all of their tokens as not to be scored.
  int64_t equal_pairs = 0;      // Pairs whose sides have the same tokens, perhaps once truncated.
  int64_t cut_documents = 0;    // Documents that were split into several examples, losing nothing.
};

// Calls `keep` for each example to train on, and updates `counts`. `row` holds the examples that
// one row gave, which is usually one. No sequence that is kept is longer than `max_length`: a long
// document is split, and `overflow` decides about any other row. A pair with equal sides is
// dropped, because its margin is nothing but rounding, which differs between layouts.
absl::Status FitToLength(std::vector<OwnedExample> row, int64_t max_length, Overflow overflow,
                         LengthCounts& counts, const std::function<void(const Example&)>& keep);

}  // namespace keel
