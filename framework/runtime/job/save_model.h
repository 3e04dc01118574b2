// Saves the model that an engine holds. All ranks must call the Save functions together, and rank 0
// writes the files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/runtime/job/job.h"

namespace keel {

// Returns the files that go beside the weights, by name: the source's config, generation settings
// and tokenizer. An adapter has its own config instead of the model's. Neither this nor
// ParameterShapes is a collective.
std::map<std::string, std::string> ModelFiles(const Job& job);
// Lists the parameters that are trained.
std::vector<NamedShape> ParameterShapes(const Model& model);

// Writes one safetensors file of the trained parameters, gathering them one at a time. `field` is
// &OwnedSlice::value or &OwnedSlice::grad. A weight that is not finite is an error.
absl::Status SaveTensors(const Engine& engine, at::Tensor OwnedSlice::* field,
                         const fs::path& path);

// Writes a Hugging Face model folder or a PEFT folder, which appears complete or not at all.
absl::Status SaveModel(const Job& job, const Engine& engine, const fs::path& folder);

}  // namespace keel
