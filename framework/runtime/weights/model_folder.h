// Writing a Hugging Face model folder.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/output/run_folder/manifest.h"

namespace keel {

struct WholeModel {
  std::vector<NamedShape> parameters;
  // Called once for each parameter, in order.
  std::function<absl::StatusOr<at::Tensor>(const NamedShape&)> read;
  std::map<std::string, std::string> files;  // config.json, the tokenizer and so on, by name.
};

// Writes the model in the dtype `type`. If the weights exceed `shard_bytes`, they are split into
// shards with an index. config.json records the dtype, and is written last so that an incomplete
// folder cannot be loaded. A weight that is not finite in `type` is an error.
absl::Status WriteModelFolder(const fs::path& folder, const WholeModel& model, at::ScalarType type,
                              double shard_bytes = std::numeric_limits<double>::infinity());

// Writes some of the model's parameters as one safetensors file, with `prefix` before each name.
absl::Status WriteWeightsFile(const fs::path& path, const std::vector<NamedShape>& parameters,
                              const WholeModel& model, at::ScalarType type,
                              std::string_view prefix = "");

// Writes `files` into `folder`, and creates any subfolders that their names need.
absl::Status WriteModelFiles(const fs::path& folder,
                             const std::map<std::string, std::string>& files);

// Whether every element is finite. It allocates no temporary of the tensor's size.
bool AllFinite(const at::Tensor& values);

}  // namespace keel
