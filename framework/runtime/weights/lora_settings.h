// The [lora] section.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/training/adapters/lora.h"

namespace keel {

// A 0 or an empty list means that the config leaves the value open.
struct LoraSettings {
  static LoraSettings Read(Config& config);

  // Returns the new adapter that these settings describe for `base`.
  absl::StatusOr<LoraSpec> SpecFor(const Model& base) const;
  // Returns an error if a value that the config gives is not that of a stored adapter on `base`.
  absl::Status CheckAgrees(const LoraSpec& stored, const Model& base) const;

  std::string path;
  int64_t rank = 0;
  double alpha = 0;
  bool rslora = false;
  std::vector<std::string> targets;
  std::vector<std::string> modules_to_save;
  bool ignores_dropout = false;
};

}  // namespace keel
