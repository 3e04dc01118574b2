#include "framework/base/json.h"

#include <string>

#include <nlohmann/json.hpp>

#include "framework/base/text.h"

namespace keel {
namespace {

constexpr int kDeepestNesting = 64;

bool NestsDeeperThan(const Json& value, int levels) {
  if (!value.is_structured()) return false;
  if (levels == 0) return true;
  for (const Json& child : value) {
    if (NestsDeeperThan(child, levels - 1)) return true;
  }
  return false;
}

// The library's message, less its error code and its echo of the input, which can be huge.
std::string Reason(const Json::exception& error) {
  std::string_view text = error.what();
  text.remove_prefix(text.find("] ") + 2);
  return Printable(text.substr(0, text.find("; last read")).substr(0, 300));
}

}  // namespace

absl::StatusOr<Json> ParseJsonObject(std::string_view text) {
  // The parser would take a NUL byte for the end of the text, and ignore the rest.
  if (text.find('\0') != std::string_view::npos) return InputError("not JSON: it has a NUL byte");
  Json value;
  try {
    value = Json::parse(text);
  } catch (const Json::exception& error) {
    return InputError("not valid JSON: ", Reason(error));
  }
  if (!value.is_object()) return InputError("expected a JSON object, found ", value.type_name());
  if (NestsDeeperThan(value, kDeepestNesting)) {
    return InputError("JSON nested more than ", kDeepestNesting, " levels deep");
  }
  return value;
}

absl::StatusOr<Json> ReadJsonObject(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  absl::StatusOr<Json> value = ParseJsonObject(text);
  if (!value.ok()) return WithContext(value.status(), path.string());
  return value;
}

}  // namespace keel
