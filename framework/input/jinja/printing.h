// Formats values as text, the way Python does.
#pragma once

#include <optional>
#include <string>

#include "framework/input/jinja/value.h"

namespace keel::jinja {

// Appends what {{ value }} renders.
void Print(const Value& value, std::string& out);
Value ToString(const Value& value);

// The arguments of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent;
  std::string after_item = ", ";
  std::string after_key = ": ";
};

std::string ToJson(const Value& value, const JsonStyle& style);

}  // namespace keel::jinja
