// What a job says about itself before it starts.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// On standard output for training, and otherwise on standard error, clear of the result.
void PrintBanner(const Job& job, Purpose purpose);

}  // namespace keel
