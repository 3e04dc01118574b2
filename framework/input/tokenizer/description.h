// Reading the sections of tokenizer.json. A reader takes the shape of its section for granted, and
// ReadSection turns the JSON library's exception at a wrong one into an input error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"

namespace keel {

// Null where `object` has no such field.
const Json& Field(const Json& object, std::string_view key);

inline const std::string& Text(const Json& value) { return value.get_ref<const std::string&>(); }
inline const Json::array_t& Items(const Json& list) { return list.get_ref<const Json::array_t&>(); }

absl::StatusOr<TokenId> ReadTokenId(const Json& value);

// The steps of a stage, in order: none if it is null, and those listed under `key` in a "Sequence".
std::vector<const Json*> StepsOf(const Json& stage, std::string_view key);

struct Replacement {
  std::string pattern;
  std::string content;
};

// Reads a "Replace" step. Neither of its strings is empty.
absl::StatusOr<Replacement> ReadReplacement(const Json& step);

absl::Status Unsupported(std::string_view feature);

// Calls `read` on the section `name` of `file`, and puts that name before any error.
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
