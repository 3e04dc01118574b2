// Handles rows that are longer than data.max_length.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/core/base/status.h"
#include "framework/input/data/owned_example.h"

namespace keel {

enum class Overflow : uint8_t { kTruncate, kDrop, kRefuse };

struct LengthCounts {
  LengthCounts& operator+=(const LengthCounts& other);

  int64_t truncated_rows = 0;  // Rows that were kept with a response truncated.
  int64_t dropped_rows = 0;
  int64_t empty_documents = 0;  // The dropped rows that were documents with no token to predict.
  int64_t cut_documents = 0;    // Documents that were split into several examples, losing nothing.
};

// Calls `keep` for each example made from `row`, and updates `counts`. No sequence in these
// examples is longer than `max_length`. An ordinary row gives one example or none, as `overflow`
// decides. A long document is split into several examples, whatever `overflow` is.
absl::Status FitToLength(OwnedExample row, int64_t max_length, Overflow overflow,
                         LengthCounts& counts, const std::function<void(const Example&)>& keep);

}  // namespace keel
