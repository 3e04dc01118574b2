// Estimates a job's memory use, and suggests how to reduce it.
#pragma once

#include <string>

#include "framework/runtime/job/job.h"

namespace keel {

// Estimates the bytes that all ranks of `settings` need together. It assumes that every example is
// as long as the longest in a sample of some thousands, spread evenly over the data.
double MemoryNeeded(const Job& job, const Settings& settings);

// Returns a sentence for the user that lists the settings which would save memory.
std::string MemoryAdvice(const Job& job);

}  // namespace keel
