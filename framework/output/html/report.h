// One HTML page that shows and compares runs. docs/reporting.md describes it.
#pragma once

#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// The runs may be unfinished, and are compared with the first. Of what may be at `out` already,
// only an HTML page or an empty file is replaced.
absl::Status WriteReport(const std::vector<fs::path>& runs, const fs::path& out);

}  // namespace keel
