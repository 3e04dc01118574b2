// Fetches models from the Hugging Face hub, sharing huggingface_hub's cache.
#pragma once

#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

enum class HubFiles {
  kConfig,     // Only config.json.
  kTokenizer,  // config.json or tokenizer.json, and any other tokenizer files and configs.
  kWeights,    // config.json, everything in kTokenizer, and the safetensors weights.
};

// Returns the snapshot folder of the model "OWNER/NAME[@REVISION]", after downloading any missing
// files. If the cache has a complete snapshot, no request is made. If the hub fails and the cache
// has the files that matter, they are used with a warning. Progress and warnings are printed to
// standard error. For a PEFT adapter, its config and weights take the place of the model's.
absl::StatusOr<fs::path> FetchHubModel(std::string_view id, HubFiles files);

}  // namespace keel
