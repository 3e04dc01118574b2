// What `keel export` writes for an adapter, or for a checkpoint that leaves out frozen weights.
#pragma once

#include <string>

#include "framework/runtime/weights/model_folder.h"

namespace keel {

struct StoredModel {
  WholeModel model;
  at::ScalarType type = at::kFloat;  // The dtype in which it was saved.
  std::string note;                  // Something that the user should know, or empty.
};

// `path` is the absolute path of an adapter's folder or of a checkpoint.
absl::StatusOr<StoredModel> AdapterAlone(const std::string& path);

// Returns a whole model. Each weight is read from the base's files, and any adapter is added to it
// in float32 or wider. `moved_base` is a hub id or a folder, or empty for the recorded base.
absl::StatusOr<StoredModel> MergedWithBase(const std::string& path, const std::string& moved_base);

}  // namespace keel
