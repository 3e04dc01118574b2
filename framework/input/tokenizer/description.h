// Helpers for reading the sections of tokenizer.json. A reader may assume that its section is well
// formed. If it is not, the JSON library throws, and ReadSection turns that into an input error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"

namespace keel {

// Returns the value at `key`, or a JSON null if `object` has no such field.
const Json& Field(const Json& object, std::string_view key);

inline const std::string& Text(const Json& value) { return value.get_ref<const std::string&>(); }
inline const Json::array_t& Items(const Json& list) { return list.get_ref<const Json::array_t&>(); }

absl::StatusOr<TokenId> ReadTokenId(const Json& value);

// Returns the steps of a stage such as the normalizer, in order. A null stage has no steps. A
// "Sequence" is flattened into the steps that it lists under `key`.
std::vector<const Json*> StepsOf(const Json& stage, std::string_view key);

struct Replacement {
  std::string pattern;
  std::string content;
};

// Reads a "Replace" step. An empty pattern or content is an error.
absl::StatusOr<Replacement> ReadReplacement(const Json& step);

absl::Status Unsupported(std::string_view feature);

// Calls `read` on the section `name` of `file`, and prefixes any error with that name.
template <typename Reader>
auto ReadSection(const Json& file, std::string_view name, const Reader& read)
    -> decltype(read(file)) {
  try {
    auto result = read(Field(file, name));
    if (!result.ok()) return WithContext(result.status(), name);
    return result;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return InputError(name, " is malformed: ", message.substr(message.find("] ") + 2));
  }
}

}  // namespace keel
