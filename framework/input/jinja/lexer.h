// Cuts a template into tokens, with Jinja's trim_blocks and lstrip_blocks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keel::jinja {

struct Token {
  enum Type { kText, kName, kString, kInteger, kFloat, kSymbol, kEnd };

  Type type;
  // A string's escapes are resolved. "{{", "}}", "{%" and "%}" are symbols.
  std::string text;
  int line;
};

// The last token is kEnd.
std::vector<Token> Tokenize(std::string_view source);

}  // namespace keel::jinja
