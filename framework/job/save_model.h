// Writing the model that an engine holds. All ranks call these together, and the first writes.
#pragma once

#include "framework/job/job.h"

namespace keel {

// One safetensors file of whole parameters, gathered one at a time. `field` is &OwnedSlice::value
// or &OwnedSlice::grad. Values that are not finite are an error.
absl::Status SaveTensors(const Engine& engine, at::Tensor OwnedSlice::* field,
                         const fs::path& path);

// A Hugging Face folder, with the source's config, generation settings and tokenizer. It appears
// whole or not at all.
absl::Status SaveModel(const Job& job, const Engine& engine, const fs::path& folder);

}  // namespace keel
