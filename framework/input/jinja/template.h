// The subset of Jinja that chat templates use, with transformers' settings. See
// docs/chat_templates.md.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "framework/core/base/status.h"

namespace keel::jinja {

struct Variable {
  std::string_view name;
  const nlohmann::ordered_json* value;
};

// A template is immutable, so any number of threads may render one. Errors are input errors that
// give the line.
class Template {
 public:
  static constexpr int64_t kMostSteps = 50'000'000;

  static absl::StatusOr<Template> Parse(std::string_view source);

  // If two variables have the same name, the later one wins. Rendering fails after `most_steps`
  // steps, as bounds.h counts them.
  absl::StatusOr<std::string> Render(std::span<const Variable> variables,
                                     int64_t most_steps = kMostSteps) const;

 private:
  struct Parsed;

  explicit Template(std::shared_ptr<const Parsed> parsed) : parsed_(std::move(parsed)) {}

  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace keel::jinja
