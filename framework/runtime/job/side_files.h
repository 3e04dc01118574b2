// The files that a saved model has beside its weights and config.json.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// Sets `side_files` to the tokenizer's files and generation_config.json, changed so that
// transformers serves the model as it was trained: with the same token ids and chat template, and
// stopping at every end token that was scored. The job's examples must be loaded.
absl::Status MakeSideFiles(Job& job);

}  // namespace keel
