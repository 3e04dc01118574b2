// The [model], [reference] and [lora] sections.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "framework/core/config/config.h"
#include "framework/runtime/weights/lora_settings.h"
#include "framework/runtime/weights/model_source.h"

namespace keel {

struct ModelSettings {
  static absl::StatusOr<ModelSettings> Read(Config& config);

  // Returns the path of the weights that were trained last.
  const std::string& trained_path() const { return lora.path.empty() ? path : lora.path; }

  std::string path;  // A folder or a hub id. If it is empty, `from_sizes` is set.
  std::optional<ModelSource> from_sizes;
  std::shared_ptr<const Json> restated;  // Sizes given beside `path`, by dotted key.
  std::string reference_path;            // If empty, the reference is the initial model.
  LoraSettings lora;
};

}  // namespace keel
