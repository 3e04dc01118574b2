// The steps of a run, with their evaluations and log lines. All ranks call these together.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/job/job.h"

namespace keel {

// Called on every rank at each step, with the gradients summed and not yet clipped.
using GradientObserver = std::function<absl::Status(int64_t step)>;

// Returns the trainer's state after the last step. It fails at the first logged step whose loss or
// gradient is not finite, or that has a NaN among its metrics.
absl::StatusOr<Trainer::State> RunSteps(const Job& job, Engine& engine,
                                        const GradientObserver& observer = nullptr);

// Prints the metrics as a line of JSON.
absl::Status PrintEvaluation(const Job& job, Engine& engine);

}  // namespace keel
