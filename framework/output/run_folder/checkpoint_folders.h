// Where a run's checkpoints lie, and how they come and go.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

fs::path CheckpointsOfRun(const fs::path& run);
fs::path CheckpointFolder(const fs::path& run, int64_t step);

// The steps of the published checkpoints, newest first.
std::vector<int64_t> ListCheckpoints(const fs::path& run);

// Where a checkpoint is written. Nothing reads a folder of such a name.
fs::path PartialCheckpoint(const fs::path& run, int64_t step);

// Gives the partial checkpoint its name in one step, and only then removes all but the newest
// `keep`. Its files must be on the disk.
absl::Status PublishCheckpoint(const fs::path& run, int64_t step, int64_t keep);

}  // namespace keel
