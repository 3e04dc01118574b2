// Writing the model that an engine holds. All ranks call these together, and the first writes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/runtime/job/job.h"

namespace keel {

// The files that go beside the weights, by name: the source's config, generation settings and
// tokenizer. This and the next are no collectives.
std::map<std::string, std::string> ModelFiles(const Job& job);
std::vector<NamedShape> ParameterShapes(const Model& model);

// One safetensors file of whole parameters, gathered one at a time. `field` is &OwnedSlice::value
// or &OwnedSlice::grad. Values that are not finite are an error.
absl::Status SaveTensors(const Engine& engine, at::Tensor OwnedSlice::* field,
                         const fs::path& path);

// A Hugging Face folder. It appears whole or not at all.
absl::Status SaveModel(const Job& job, const Engine& engine, const fs::path& folder);

}  // namespace keel
