#include "framework/core/base/json.h"

#include <set>
#include <string>
#include <utility>

#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"

namespace keel {
namespace {

// Scans the raw text, because the parser would build the whole value before it could be checked.
bool NestsTooDeeply(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size() && depth <= kDeepestJsonNesting; ++at) {
    const char c = text[at];
    if (c == '"') at = EndOfJsonString(text, at);
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
  }
  return depth > kDeepestJsonNesting;
}

size_t CountWrittenKeys(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ':') ++count;
    if (text[at] == '"') at = EndOfJsonString(text, at);
  }
  return count;
}

size_t CountKeys(const Json& value) {
  size_t count = value.is_object() ? value.size() : 0;
  for (const Json& child : value) {
    if (child.is_structured()) count += CountKeys(child);
  }
  return count;
}

// Returns the library's message without its error code and its copy of the input, which can be
// huge.
std::string Reason(const Json::exception& error) {
  std::string_view text = error.what();
  text.remove_prefix(text.find("] ") + 2);
  return Printable(text.substr(0, text.find("; last read")).substr(0, 300));
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  // The parser would take a NUL byte for the end of the text, and ignore the rest.
  if (text.find('\0') != std::string_view::npos) return InputError("not JSON: it has a NUL byte");
  if (NestsTooDeeply(text)) {
    return InputError("JSON nested more than ", kDeepestJsonNesting, " levels deep");
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    return InputError("not valid JSON: ", Reason(error));
  }
}

absl::StatusOr<Json> ParseJsonObject(std::string_view text) {
  absl::StatusOr<Json> value = ParseJson(text);
  if (value.ok() && !value->is_object()) {
    return InputError("expected a JSON object, found ", value->type_name());
  }
  return value;
}

absl::StatusOr<Json> ReadJsonObject(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  absl::StatusOr<Json> value = ParseJsonObject(text);
  if (!value.ok()) return WithContext(value.status(), path.string());
  return value;
}

std::vector<std::string> RepeatedJsonKeys(std::string_view text, const Json& parsed) {
  if (CountWrittenKeys(text) == CountKeys(parsed)) return {};
  std::set<std::string> repeated;
  std::vector<std::set<std::string>> seen;  // The keys of each open object.
  std::vector<std::string> path;            // The latest key of each open object.
  std::string_view last_string;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      const size_t start = std::exchange(at, EndOfJsonString(text, at));
      last_string = text.substr(start, at + 1 - start);
    } else if (text[at] == '{' || text[at] == '}') {
      path.resize(text[at] == '{' ? path.size() + 1 : path.size() - 1);
      seen.resize(path.size());
    } else if (text[at] == ':') {
      path.back() = Json::parse(last_string).get<std::string>();
      if (!seen.back().insert(path.back()).second) repeated.insert(absl::StrJoin(path, "."));
    }
  }
  return {repeated.begin(), repeated.end()};
}

size_t EndOfJsonString(std::string_view text, size_t start) {
  for (size_t at = text.find('"', start + 1); at < text.size(); at = text.find('"', at + 1)) {
    const size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

}  // namespace keel
