// Relates a model's path to the run that trained the model.
#pragma once

#include "framework/core/base/files.h"

namespace keel {

bool IsCheckpointFolder(const fs::path& path);

// If `path` is a run folder, the place of its final model or one of its checkpoints, returns the
// run folder. Otherwise returns an empty path, as it does for a relative path such as a hub id.
fs::path RunOfModel(const fs::path& path);

// Whether RunOfModel(path) is the folder `run`.
bool IsModelOfRun(const fs::path& path, const fs::path& run);

}  // namespace keel
