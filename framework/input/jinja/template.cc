#include "framework/input/jinja/template.h"

#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"
#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/interpreter.h"
#include "framework/input/jinja/parser.h"

namespace keel::jinja {
namespace {

absl::Status StatusOf(const Error& error) {
  const std::string message = Printable(error.message.substr(0, 1000));
  return error.line == 0 ? InputError(message) : InputError("line ", error.line, ": ", message);
}

// The result borrows the strings of `json`.
Value FromJson(const nlohmann::ordered_json& json, int depth = 0) {
  if (depth > kDeepestValue) Fail("a value nests more than ", kDeepestValue, " levels deep");
  if (json.is_string()) return Value::Borrowed(json.get_ref<const std::string&>());
  if (json.is_object()) {
    Entries entries;
    entries.reserve(json.size());
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      entries.emplace_back(Value::Borrowed(entry.key()), FromJson(*entry, depth + 1));
    }
    return Value::Dict(std::move(entries));
  }
  if (json.is_array()) {
    Items items;
    items.reserve(json.size());
    for (const auto& item : json) items.push_back(FromJson(item, depth + 1));
    return Value::List(std::move(items));
  }
  if (json.is_boolean()) return Value::Bool(json.get<bool>());
  if (json.is_number_float()) return Value::Float(json.get<double>());
  if (json.is_number_unsigned() && !std::in_range<int64_t>(json.get<uint64_t>())) {
    Unsupported("an integer of more than 64 bits");
  }
  return json.is_number() ? Value::Int(json.get<int64_t>()) : Value::None();
}

}  // namespace

struct Template::Parsed {
  std::vector<Token> tokens;
  Block block;
};

absl::StatusOr<Template> Template::Parse(std::string_view source) {
  try {
    auto parsed = std::make_shared<Parsed>();
    parsed->tokens = Tokenize(source);
    parsed->block = jinja::Parse(parsed->tokens);
    return Template(std::move(parsed));
  } catch (const Error& error) {
    return StatusOf(error);
  }
}

absl::StatusOr<std::string> Template::Render(std::span<const Variable> variables,
                                             int64_t most_steps) const {
  try {
    AllowSteps(most_steps);
    Entries values;
    values.reserve(variables.size());
    for (const auto& [name, json] : variables) {
      values.emplace_back(Value::Borrowed(name), FromJson(*json));
    }
    return Interpreter::Render(parsed_->block, values);
  } catch (const Error& error) {
    return StatusOf(error);
  }
}

}  // namespace keel::jinja
