// PEFT's adapter_config.json.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/training/adapters/lora.h"

namespace keel {

struct PeftConfig {
  // Refuses, by name, any field whose value asks for something that Keel does not do.
  static absl::StatusOr<PeftConfig> Read(const fs::path& file);
  // Describes the adapter `spec` of `model`, which must have been built with it.
  static std::string Text(const LoraSpec& spec, const Model& model, const std::string& base_path);

  // Whether target_modules selects this module.
  absl::StatusOr<bool> Targets(const std::string& module) const;

  LoraSpec spec;  // Its `modules` are left empty, because the adapter's weights tell them.
  std::vector<std::string> targets;
  std::optional<std::string> target_regex;  // If this is set, `targets` is empty.
  std::string base_path;                    // A folder, or a hub id with any @REVISION.
  double dropout = 0;
  bool is_classifier = false;
};

}  // namespace keel
