// Compares how far two runs moved each parameter.
//
// A small learning rate moves a weight by a tiny fraction of its value, so a wrong update is only
// visible against the update itself. On that scale two harmless errors are large too: a weight is
// rounded whenever it is updated, and Adam magnifies the rounding in a gradient that is near 0.
// Each weight therefore gets an allowance for both, and only the rest counts as a difference.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/runtime/job/job.h"

namespace keel {

// Both numbers are L2 norms over one parameter.
struct UpdateDifference {
  std::string name;
  double norm = 0;    // The norm of the expected run's final minus initial weights.
  double excess = 0;  // The norm of the runs' difference, less each weight's allowance.
};

// Adds the weights from which `job` starts to the trace in `folder`.
absl::Status WriteInitialWeights(const Job& job, const fs::path& folder);

// Compares two folders that RecordTrace left, of which `expected` must also have the initial
// weights. `rates` holds each step's learning rate. `eps` is given if the optimizer, like Adam,
// divides each gradient by its magnitude plus eps.
absl::StatusOr<std::vector<UpdateDifference>> CompareUpdates(const fs::path& expected,
                                                             const fs::path& actual,
                                                             std::span<const double> rates,
                                                             std::optional<double> eps);

}  // namespace keel
