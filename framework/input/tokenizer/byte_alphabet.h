// Decodes the two ways in which vocabularies spell bytes. A byte-level vocabulary has a visible
// character for each byte, so a space is "Ġ". A vocabulary with byte fallback has a token for each
// byte, so a space is "<0x20>".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

// Returns the bytes that a byte-level `spelling` stands for, or nullopt if it has a character
// outside the byte-level alphabet. `spelling` must be valid UTF-8.
std::optional<std::string> SpeltBytes(std::string_view spelling);

// Returns the byte that a byte-fallback token stands for, or nullopt for any other token.
std::optional<uint8_t> FallbackByte(std::string_view spelling);

}  // namespace keel
