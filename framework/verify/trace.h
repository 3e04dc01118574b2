// What a short run computed, kept in a folder, and the comparison of two of them.
#pragma once

#include <optional>
#include <string>

#include "framework/job/job.h"

namespace keel {

// Trains, and leaves in run.dir the logged metrics, each step's gradients and the final weights.
// All ranks call this together.
absl::Status RecordTrace(const Job& job, Engine& engine);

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
