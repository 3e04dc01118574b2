// What a run says before its first step.
#pragma once

#include <string>

#include "framework/job/job.h"

namespace keel {

// The model, the data, the layout, the loss's scope, and the paths chosen for it.
std::string Banner(const Job& job, Purpose purpose);

}  // namespace keel
