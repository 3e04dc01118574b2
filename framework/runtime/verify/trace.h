// Compares the folders that RecordTrace left for two runs.
#pragma once

#include <optional>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Each figure is the largest difference, relative to the size of the thing that differs plus a
// floor: 0.01 for a scalar, and a thousandth of the whole model's norm for a tensor. NaN is larger
// than any number.
struct TraceDifference {
  double loss = 0;
  double metrics = 0;
  double gradients = 0;
  double weights = 0;
  // The first difference beyond the tolerance, in the order in which a run meets them.
  std::optional<std::string> first;
};

absl::StatusOr<TraceDifference> CompareTraces(const fs::path& expected, const fs::path& actual,
                                              double tolerance);

}  // namespace keel
