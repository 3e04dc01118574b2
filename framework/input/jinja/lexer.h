// Splits a template into tokens, with Jinja's trim_blocks and lstrip_blocks turned on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keel::jinja {

struct Token {
  enum Type { kText, kName, kString, kInteger, kFloat, kSymbol, kEnd };

  Type type;
  // In a string token, escapes are already resolved. "{{", "}}", "{%" and "%}" are symbols.
  std::string text;
  int line;
};

// Returns the tokens of `source`. The last token is always kEnd.
std::vector<Token> Tokenize(std::string_view source);

}  // namespace keel::jinja
