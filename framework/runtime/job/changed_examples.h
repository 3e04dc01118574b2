// Explains why a job's training examples may differ from those of the checkpoint it resumes from.
#pragma once

#include <string>

#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/job/job.h"

namespace keel {

// Returns sentences for an error message. A checkpoint records a digest of the examples' tokens but
// none of the data files, so changed files cannot be told from a change in how Keel tokenises them.
// What can be compared are the [data] options in the run's config, and the tokenizer's files.
std::string ExplainChangedExamples(const Job& job, const Checkpoint& checkpoint);

}  // namespace keel
