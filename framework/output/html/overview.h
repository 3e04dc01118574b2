// The table at the top of a report.
#pragma once

#include <string>

#include "framework/output/html/comparison.h"

namespace keel {

// Returns a row for each run, best first, with the options in which the runs differ.
std::string OverviewHtml(const Comparison& all);

}  // namespace keel
