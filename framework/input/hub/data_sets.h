// Data sets from the Hugging Face hub, through the cache that huggingface_hub keeps.
#pragma once

#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns the files that "hf://datasets/OWNER/NAME[@REVISION]/GLOB" names, as sorted paths in a
// snapshot, after downloading those that it lacks. A .bin or .idx has its companion put beside it.
// The commit and its list of files are cached, so every later call gives the same files or fails.
absl::StatusOr<std::vector<fs::path>> FetchHubData(std::string_view address);

}  // namespace keel
