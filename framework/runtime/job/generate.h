// `keel generate`: samples responses to the job's prompts, and prints them as a rollouts file.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// All ranks must call this together. Rank 0 prints a line of JSON for each prompt.
absl::Status PrintSamples(const Job& job, const ParallelState& state);

}  // namespace keel
