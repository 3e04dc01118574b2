// The steps of Job::Load that read the job's data.
#pragma once

#include <string_view>

#include "framework/runtime/job/job.h"

namespace keel {

// Sets `train` and `eval`, as far as the purpose needs them.
absl::Status LoadExamples(Job& job, Purpose purpose);

// An error if a sequence is longer than `model` allows. `role` names the model in the message.
absl::Status CheckLengths(const Job& job, const ModelSource& model, std::string_view role);

// The share of the tokens that are scored. It is taken from a few rows, evenly spread, so that the
// start does not grow with the data.
double ScoredShare(const Dataset& rows);

}  // namespace keel
