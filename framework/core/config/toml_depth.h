// A limit on the nesting of TOML text. TOML++ recurses once for each part of a dotted key, with no
// limit of its own, so a long enough key would overflow the stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace keel {

// Each part of a dotted key, each list and each inline table counts as one level.
inline constexpr int kDeepestTomlNesting = 64;

// Returns the number of the first line on which a key, a value or a table's header is nested more
// deeply than the limit. `toml` need not be valid.
std::optional<int64_t> LineOfDeepNesting(std::string_view toml);

}  // namespace keel
