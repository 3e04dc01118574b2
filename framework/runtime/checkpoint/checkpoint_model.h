// Uses a checkpoint's weights as a model, without exporting them first.
#pragma once

#include "framework/runtime/weights/model_source.h"

namespace keel {

// Reads the checkpoint's manifest and config.json. The checksums are verified when the weights are
// first opened. The result's folder() is the one with the checkpoint's config.json and tokenizer.
absl::StatusOr<ModelSource> OpenCheckpointAsModel(const fs::path& folder);

// Opens the model at `path`, which is a hub id or a model, run or checkpoint folder. `key` is the
// option that gave the path, for errors.
absl::StatusOr<ModelSource> OpenModel(std::string_view key, const std::string& path,
                                      HubFiles files);

}  // namespace keel
