// Rewinds a run folder to the step from which a job resumes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Moves into a new attempt-N/ folder all that the steps after `done` would replace: their log
// lines, their checkpoints, a final model and the old config. It then stores `resolved_config`.
// Returns the new folder, or an empty path if nothing moved. It is safe to interrupt this at any
// point and call it again.
absl::StatusOr<fs::path> BeginAttempt(const fs::path& run, int64_t done,
                                      std::string_view resolved_config);

// Returns the final models that BeginAttempt has moved, oldest first.
std::vector<fs::path> ReplacedModelsOfRun(const fs::path& run);

// Returns the final model that BeginAttempt moved most recently, or an empty path if there is none.
fs::path ReplacedModelOfRun(const fs::path& run);

}  // namespace keel
