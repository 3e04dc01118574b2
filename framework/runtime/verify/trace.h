// Compares the folders that RecordTrace left for two runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Each field is the largest relative difference, |expected - actual| / (|expected| + floor). For a
// scalar the floor is 0.01. For a tensor, |x| is the L2 norm, and the floor is a thousandth of the
// norm over the whole model. If the whole gradient's norm is below 0.01, its floor is 0.01 too. NaN
// counts as larger than any number.
struct TraceDifference {
  double loss = 0;
  double metrics = 0;
  double gradients = 0;
  double updates = 0;  // This counts only what exceeds the allowance of CompareUpdates.
  // Describes the first difference beyond the tolerance, in the order in which a run computes them.
  std::optional<std::string> first;

  int64_t samples = 0;  // The number of sampled responses.
  int64_t differing_samples = 0;
};

struct TraceRules {
  double tolerance = 0;
  std::optional<double> optimizer_eps;  // Unset if the optimizer has no eps.
  // If false, the only metrics held to the tolerance are the losses and grad_norm. Any other metric
  // fails only if it is NaN or missing.
  bool judges_all_metrics = true;
};

// `expected` must also hold the initial weights, from WriteInitialWeights.
absl::StatusOr<TraceDifference> CompareTraces(const fs::path& expected, const fs::path& actual,
                                              const TraceRules& rules);

}  // namespace keel
