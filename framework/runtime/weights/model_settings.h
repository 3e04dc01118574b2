// The [model] and [reference] sections.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "framework/core/config/config.h"
#include "framework/runtime/weights/model_source.h"

namespace keel {

struct ModelSettings {
  static absl::StatusOr<ModelSettings> Read(Config& config);

  std::string path;  // A folder or a hub id. If it is empty, `from_sizes` is set.
  std::optional<ModelSource> from_sizes;
  std::shared_ptr<const Json> restated;  // Sizes given beside `path`, by dotted key.
  std::string reference_path;            // If empty, the reference is the initial model.
};

}  // namespace keel
