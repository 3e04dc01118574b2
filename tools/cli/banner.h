// The summary that a job prints before it starts.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// Prints to standard output when training. Otherwise it prints to standard error, so that standard
// output holds only the result.
void PrintBanner(const Job& job, Purpose purpose);

}  // namespace keel
