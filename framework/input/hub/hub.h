// Models from the Hugging Face hub, through the cache that huggingface_hub keeps.
#pragma once

#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

enum class HubFiles {
  kConfig,     // config.json.
  kTokenizer,  // That, and the tokenizer and generation files that the repository has.
  kWeights,    // Those, and the safetensors weights.
};

// Returns the snapshot folder of the model "OWNER/NAME[@REVISION]", after downloading the files
// that it lacks. A complete snapshot in the cache is used without a request. Progress goes to
// standard error.
absl::StatusOr<fs::path> FetchHubModel(std::string_view id, HubFiles files);

}  // namespace keel
