// Conversions between TOML and the config's values. The only file that includes TOML++.

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <toml++/toml.h>

#include "framework/core/base/text.h"
#include "framework/core/config/config_state.h"
#include "framework/core/config/toml_depth.h"

namespace keel {
namespace {

Json ToJson(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* array = node.as_array()) {
    Json list = Json::array();
    for (const toml::node& item : *array) list.push_back(ToJson(item));
    return list;
  }
  return node.is_table() ? Json::object() : Json();  // No option takes a date or a time.
}

void AddTable(const toml::table& table, const std::string& prefix, const fs::path& file,
              Config::State& state) {
  const auto add = [&](const std::string& key, const toml::node& node) {
    state.given[key] = {.value = ToJson(node),
                        .folder = fs::absolute(file).parent_path(),
                        .place = absl::StrCat(file.string(), ":", node.source().begin.line)};
  };
  for (const auto& [name, node] : table) {
    const std::string key = absl::StrCat(prefix, name.str());
    if (const auto* nested = node.as_table(); nested != nullptr && !nested->empty()) {
      AddTable(*nested, key + ".", file, state);
    } else if (node.is_array_of_tables()) {
      // The tables of [[a]] become a.0, a.1 and so on, which an override can name.
      for (int index = 0; const toml::node& item : *node.as_array()) {
        const std::string numbered = absl::StrCat(key, ".", index++);
        if (item.as_table()->empty()) add(numbered, item);
        AddTable(*item.as_table(), numbered + ".", file, state);
      }
    } else {
      add(key, node);
    }
  }
}

std::optional<Json> ParseValue(std::string_view text) {
  if (LineOfDeepNesting(text)) return std::nullopt;
  try {
    // Parse the text inside a list, so that a comment or a second line cannot hide part of it.
    const toml::table table = toml::parse(absl::StrCat("value = [", text, "]"));
    const toml::array& list = *table["value"].as_array();
    if (table.size() == 1 && list.size() == 1 && !text.ends_with(',')) return ToJson(list[0]);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

absl::Status AddToml(std::string_view toml, const fs::path& file, Config::State& state) {
  if (const std::optional<int64_t> line = LineOfDeepNesting(toml)) {
    return InputError(file.string(), ":", *line, ": a key or a value is nested more than ",
                      kDeepestTomlNesting, " levels deep");
  }
  try {
    AddTable(toml::parse(toml), "", file, state);
  } catch (const toml::parse_error& error) {
    return InputError(file.string(), ":", error.source().begin.line,
                      ": not valid TOML: ", Printable(error.description()));
  }
  return absl::OkStatus();
}

Json ParseOverrideValue(std::string_view text) {
  if (std::optional<Json> value = ParseValue(text)) return *std::move(value);
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  Json list = Json::array();
  for (std::string_view item : absl::StrSplit(text.substr(1, text.size() - 2), ',')) {
    item = absl::StripAsciiWhitespace(item);
    list.push_back(ParseValue(item).value_or(item));
  }
  return list;
}

std::string SpellAsToml(const Json& value) {
  if (value.is_array()) {
    const auto append = [](std::string* out, const Json& item) { *out += SpellAsToml(item); };
    return absl::StrCat("[", absl::StrJoin(value, ", ", append), "]");
  }
  if (value.is_null()) return "a date or a time";
  if (value.is_object()) return "a table";
  if (value.is_number_float() && !std::isfinite(value.get<double>())) {
    return ExactNumber(value.get<double>());
  }
  // A JSON scalar is also valid TOML, except that TOML requires DEL to be escaped.
  return absl::StrReplaceAll(value.dump(-1, ' ', false, Json::error_handler_t::replace),
                             {{"\x7f", "\\u007f"}});
}

}  // namespace keel
