// A model's own chat template, rendered as transformers renders it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Immutable once loaded: any number of threads may use one.
class ChatTemplate {
 public:
  // Templates print objects in the order of their keys.
  using Value = nlohmann::ordered_json;

  // The Jinja text of one template.
  struct Source {
    std::string origin;  // Where it came from, for error messages.
    std::string text;
  };
  // A model's templates by name. It has a "default", and may have a "tool_use".
  using Sources = std::map<std::string, Source>;

  // Reads the templates at `path`, which is a file of Jinja or a tokenizer's folder. A folder has
  // them in chat_template.jinja or in tokenizer_config.json.
  static absl::StatusOr<Sources> FindSources(const fs::path& path);

  // Loads the template of the tokenizer in `folder`, or else the one at `replacement` if that is
  // given. Either way, the template's special tokens are those that `folder` names, or none if
  // `folder` is empty.
  static absl::StatusOr<std::unique_ptr<ChatTemplate>> Load(const fs::path& folder,
                                                            const fs::path& replacement = {});

  ~ChatTemplate();

  // `messages` is a list of objects. `variables` is an object of more, such as `tools`.
  absl::StatusOr<std::string> Render(const Value& messages, bool add_generation_prompt,
                                     const Value& variables) const;

  // Whether `word` occurs in the template. If not, no variable or key of that name can be read.
  bool Mentions(std::string_view word) const;

 private:
  struct Parts;

  explicit ChatTemplate(std::unique_ptr<const Parts> parts);

  std::unique_ptr<const Parts> parts_;
};

}  // namespace keel
