// The Unicode operations that tokenising needs. They all require valid UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace keel {

struct Character {
  char32_t code;
  size_t size;  // In bytes.
};

// `text` must not be empty.
Character FirstCharacter(std::string_view text);

std::string_view WithoutLeadingSpace(std::string_view text);
std::string_view WithoutTrailingSpace(std::string_view text);

// Normalisation Form C.
std::string ToNfc(std::string_view text);

}  // namespace keel
