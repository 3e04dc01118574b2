// How vocabularies spell bytes. A byte-level one has a visible character for each: a space is "Ġ".
// One with byte fallback has a token for each: a space is "<0x20>".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

// The bytes that `spelling` (valid UTF-8) stands for, or nothing if it leaves the alphabet.
std::optional<std::string> SpeltBytes(std::string_view spelling);

// The byte that a token of byte fallback stands for, or nothing if `spelling` is another token.
std::optional<uint8_t> FallbackByte(std::string_view spelling);

}  // namespace keel
