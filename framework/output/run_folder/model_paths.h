// Relates a model's path to the run that trained the model.
#pragma once

#include "framework/core/base/files.h"
#include "framework/output/run_folder/identity.h"

namespace keel {

bool IsCheckpointFolder(const fs::path& path);

// If `path` is a run folder, the place of its final model or one of its checkpoints, returns the
// run folder. Otherwise returns an empty path, as it does for a relative path such as a hub id.
fs::path RunOfModel(const fs::path& path);

// Whether RunOfModel(path) is the folder `run`.
bool IsModelOfRun(const fs::path& path, const fs::path& run);

// Returns the identity in the checkpoint of the run's model at `path`. It is empty if there is
// none.
Identity IdentityOfModel(const fs::path& path);

}  // namespace keel
