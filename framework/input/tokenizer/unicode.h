// The little Unicode that tokenising needs. All but FindBrokenUtf8 require valid UTF-8.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

struct Character {
  char32_t code;
  size_t size;  // In bytes.
};

// The offset of the first byte that starts no valid character.
std::optional<size_t> FindBrokenUtf8(std::string_view text);

// `text` must not be empty.
Character FirstCharacter(std::string_view text);

std::string_view WithoutLeadingSpace(std::string_view text);
std::string_view WithoutTrailingSpace(std::string_view text);

// Normalisation Form C.
std::string ToNfc(std::string_view text);

}  // namespace keel
