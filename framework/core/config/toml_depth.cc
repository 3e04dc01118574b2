#include "framework/core/config/toml_depth.h"

#include <algorithm>
#include <string>
#include <vector>

namespace keel {
namespace {

// Returns the index just past the string that opens at `start`.
size_t EndOfTomlString(std::string_view toml, size_t start) {
  const char quote = toml[start];
  const bool is_multiline = toml.substr(start).starts_with(std::string(3, quote));
  const std::string delimiter(is_multiline ? 3 : 1, quote);
  size_t at = start + delimiter.size();
  while (at < toml.size() && !toml.substr(at).starts_with(delimiter)) {
    at += quote == '"' && toml[at] == '\\' ? 2 : 1;
  }
  // The text of a multi-line string may itself end in quotes.
  return is_multiline ? toml.find_first_not_of(quote, at) : at + 1;
}

}  // namespace

std::optional<int64_t> LineOfDeepNesting(std::string_view toml) {
  std::vector<int> enclosing = {1};  // The level of an item in the file and in each open bracket.
  int depth = 1;
  for (size_t at = 0; at < toml.size();) {
    const char c = toml[at];
    if (c == '"' || c == '\'' || c == '#') {
      at = c == '#' ? toml.find('\n', at) : EndOfTomlString(toml, at);
      continue;
    }
    if (c == '.') ++depth;
    if (c == '[' || c == '{') enclosing.push_back(++depth);
    if ((c == ']' || c == '}') && enclosing.size() > 1) enclosing.pop_back();
    if (c == ',' || c == '\n') depth = enclosing.back();
    if (depth > kDeepestTomlNesting) return 1 + std::ranges::count(toml.substr(0, at), '\n');
    ++at;
  }
  return std::nullopt;
}

}  // namespace keel
