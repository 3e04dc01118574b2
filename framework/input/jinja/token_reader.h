// A cursor over the tokens, which the statement parser and the expression parser share.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "framework/input/jinja/error.h"
#include "framework/input/jinja/lexer.h"

namespace keel::jinja {

class TokenReader {
 public:
  explicit TokenReader(std::span<const Token> tokens) : tokens_(tokens) {}

  const Token& Peek(size_t ahead = 0) const {
    return ahead < tokens_.size() ? tokens_[ahead] : tokens_.back();
  }
  int line() const { return Peek().line; }

  const Token& Next() {
    const Token& token = Peek();
    if (token.type != Token::kEnd) tokens_ = tokens_.subspan(1);
    return token;
  }

  // Returns whether the token `ahead` places on is the name or symbol `word`.
  bool Sees(std::string_view word, size_t ahead = 0) const {
    const Token& token = Peek(ahead);
    return (token.type == Token::kName || token.type == Token::kSymbol) && token.text == word;
  }

  bool Accept(std::string_view word) {
    if (!Sees(word)) return false;
    Next();
    return true;
  }

  void Expect(std::string_view word) {
    if (!Accept(word)) FailExpecting(absl::StrCat("\"", word, "\""));
  }

  std::string_view ExpectName() {
    if (Peek().type != Token::kName) FailExpecting("a name");
    return Next().text;
  }

  [[noreturn]] void FailExpecting(std::string_view expected) const {
    if (Peek().type == Token::kEnd) Fail("expected ", expected, ", found the end");
    Fail("expected ", expected, ", found \"", Peek().text.substr(0, 100), "\"");
  }

 private:
  std::span<const Token> tokens_;
};

}  // namespace keel::jinja
