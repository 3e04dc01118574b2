// What becomes of a row that is longer than data.max_length.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/core/base/status.h"
#include "framework/input/data/owned_example.h"

namespace keel {

enum class Overflow : uint8_t { kTruncate, kDrop, kRefuse };

struct LengthCounts {
  LengthCounts& operator+=(const LengthCounts& other);

  int64_t truncated_rows = 0;  // Kept, with a response cut short.
  int64_t dropped_rows = 0;
  int64_t empty_documents = 0;  // Those of the dropped rows that have nothing to predict.
  int64_t cut_documents = 0;    // Kept whole, as several examples.
};

// Gives `keep` the examples that `row` makes, with no sequence over `max_length`: none, one, or
// the pieces of a document, which `overflow` does not apply to.
absl::Status FitToLength(OwnedExample row, int64_t max_length, Overflow overflow,
                         LengthCounts& counts, const std::function<void(const Example&)>& keep);

}  // namespace keel
