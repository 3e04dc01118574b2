// Fetches data sets from the Hugging Face hub, sharing huggingface_hub's cache.
#pragma once

#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns the sorted snapshot paths of the files that "hf://datasets/OWNER/NAME[@REVISION]/GLOB"
// names, after downloading any that are missing. For a Megatron .bin or .idx file, the other file
// of the pair is downloaded too. The commit and its list of files are cached, so every later call
// returns the same files or fails.
absl::StatusOr<std::vector<fs::path>> FetchHubData(std::string_view address);

}  // namespace keel
