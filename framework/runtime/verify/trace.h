// Compares the folders that RecordTrace left for two runs.
#pragma once

#include <optional>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Each field is the largest relative difference, |expected - actual| / (|expected| + floor). For a
// scalar the floor is 0.01. For a tensor, |x| is the L2 norm, and the floor is a thousandth of the
// norm over the whole model, or 0.01 if that norm is below 0.01. NaN counts as larger than any
// number.
struct TraceDifference {
  double loss = 0;
  double metrics = 0;
  double gradients = 0;
  double weights = 0;
  // Describes the first difference beyond the tolerance, in the order in which a run computes them.
  std::optional<std::string> first;
};

absl::StatusOr<TraceDifference> CompareTraces(const fs::path& expected, const fs::path& actual,
                                              double tolerance);

}  // namespace keel
