// A byte-level vocabulary spells each byte as one visible character: a space is "Ġ".
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keel {

// The bytes that `spelling` (valid UTF-8) stands for, or nothing if it leaves the alphabet.
std::optional<std::string> SpeltBytes(std::string_view spelling);

}  // namespace keel
