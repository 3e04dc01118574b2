// How much memory a job takes, and what to do if that is too much.
#pragma once

#include <string>

#include "framework/runtime/job/job.h"

namespace keel {

// For all ranks of `settings` together, if every example were as long as the longest of some
// thousands that are spread over the data.
double MemoryNeeded(const Job& job, const Settings& settings);

// The settings that would save memory, as a sentence.
std::string MemoryAdvice(const Job& job);

}  // namespace keel
