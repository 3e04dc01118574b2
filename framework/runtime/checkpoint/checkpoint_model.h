// Uses a checkpoint's weights as a model, without exporting them first.
#pragma once

#include "framework/runtime/weights/model_source.h"

namespace keel {

// Reads the checkpoint's manifest and config.json. The checksums are verified when the weights are
// first opened. The result's folder() is the one with the checkpoint's config.json and tokenizer.
absl::StatusOr<ModelSource> OpenCheckpointAsModel(const fs::path& folder);

}  // namespace keel
