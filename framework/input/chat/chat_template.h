// A model's own chat template, rendered as transformers renders it.
#pragma once

#include <memory>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Immutable once loaded: any number of threads may use one.
class ChatTemplate {
 public:
  // Templates print objects in the order of their keys.
  using Value = nlohmann::ordered_json;

  // From chat_template.jinja or tokenizer_config.json, with the special tokens that the folder
  // names.
  static absl::StatusOr<std::unique_ptr<ChatTemplate>> Load(const fs::path& folder);

  ~ChatTemplate();

  // `messages` is a list of objects. `variables` is an object of more, such as `tools`.
  absl::StatusOr<std::string> Render(const Value& messages, bool add_generation_prompt,
                                     const Value& variables) const;

 private:
  struct Parts;

  explicit ChatTemplate(std::unique_ptr<const Parts> parts);

  std::unique_ptr<const Parts> parts_;
};

}  // namespace keel
