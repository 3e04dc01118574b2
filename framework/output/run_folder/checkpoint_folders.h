// The paths of a run's checkpoints, and how checkpoints are published and removed.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

fs::path CheckpointsOfRun(const fs::path& run);
fs::path CheckpointFolder(const fs::path& run, int64_t step);

// Returns the steps of the published checkpoints, newest first.
std::vector<int64_t> ListCheckpoints(const fs::path& run);

// Returns the temporary folder in which a checkpoint is written. Readers ignore such folders.
fs::path PartialCheckpoint(const fs::path& run, int64_t step);

// Atomically renames the partial checkpoint to its final name, and only then removes all but the
// newest `keep` checkpoints and that of the step `spared`. The caller must already have synced its
// files to disk.
absl::Status PublishCheckpoint(const fs::path& run, int64_t step, int64_t keep, int64_t spared = 0);

}  // namespace keel
