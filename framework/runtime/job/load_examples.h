// The steps of Job::Load that read the job's data.
#pragma once

#include <string_view>

#include "framework/runtime/job/job.h"

namespace keel {

// Sets `job.train`, `job.eval` and `job.eval_prompts`, each only if the purpose needs it.
absl::Status LoadExamples(Job& job, Purpose purpose);

// Returns an error if a sequence is longer than `model` allows. `role` names the model in the
// message.
absl::Status CheckLengths(const Job& job, const ModelSource& model, std::string_view role);

// Estimates the fraction of tokens that are scored. It samples a few evenly spaced rows, so that
// start-up time does not grow with the data.
double ScoredShare(const Dataset& rows);

}  // namespace keel
