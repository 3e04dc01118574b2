// Taking a run folder back to the step from which a job goes on.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Stores the config, and moves into a new attempt-N/ all that the steps after `done` would replace:
// their log lines, their checkpoints, a final model and another config. Returns that folder, or an
// empty path if nothing moved. It may be cut short at any point, and called again.
absl::StatusOr<fs::path> BeginAttempt(const fs::path& run, int64_t done,
                                      std::string_view resolved_config);

}  // namespace keel
