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

  std::string path;  // A folder or a hub id, or else empty and:
  std::optional<ModelSource> from_sizes;
  std::shared_ptr<const Json> restated;  // Sizes given beside `path`, by dotted key.
  std::string reference_path;            // Empty for the same as the model.
};

}  // namespace keel
