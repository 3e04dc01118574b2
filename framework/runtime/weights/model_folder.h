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

// Weights above `shard_bytes` go into shards with an index. config.json comes last, since a folder
// without it is no model, and names `type`. A weight that `type` cannot hold is an error.
absl::Status WriteModelFolder(const fs::path& folder, const WholeModel& model, at::ScalarType type,
                              double shard_bytes = std::numeric_limits<double>::infinity());

// Makes the folders that the names call for.
absl::Status WriteModelFiles(const fs::path& folder,
                             const std::map<std::string, std::string>& files);

// It makes no tensor of this one's size.
bool AllFinite(const at::Tensor& values);

}  // namespace keel
