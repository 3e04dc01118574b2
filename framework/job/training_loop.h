// The steps of a run, with their evaluations and log lines.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/job/job.h"

namespace keel {

// Called on every rank at each step, with the gradients summed and not yet clipped.
using GradientObserver = std::function<absl::Status(int64_t step)>;

// All ranks call this together. It fails at the first logged step whose loss, gradient or
// evaluation loss is not finite.
absl::Status RunSteps(const Job& job, Engine& engine, const GradientObserver& observer = nullptr);

}  // namespace keel
