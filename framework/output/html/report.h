// One HTML page that shows and compares runs. docs/reporting.md describes it.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Writes a page that compares each run with the first. A folder that holds runs stands for
// them, and the runs may be unfinished. If `out` already
// exists, it is replaced only if it is an HTML page or an empty file.
absl::Status WriteReport(const std::vector<fs::path>& runs, const fs::path& out);

}  // namespace keel
