// The tokens of a rendered conversation, with their places in its text.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>

#include "framework/core/base/status.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Offsets are in bytes of `text`, which must outlive this object.
struct TokenizedText {
  static absl::StatusOr<TokenizedText> Of(std::string_view text, const Tokenizer& tokenizer) {
    KEEL_ASSIGN_OR_RETURN(Tokenizer::Located tokens, tokenizer.EncodeWithEnds(text));
    return TokenizedText{text, std::move(tokens)};
  }

  size_t size() const { return tokens.ids.size(); }
  size_t BeginOf(size_t token) const { return token == 0 ? 0 : tokens.ends[token - 1]; }

  // The first token that reaches beyond `offset`.
  size_t TokenAt(size_t offset) const {
    const auto ends_by_then = [&](size_t end) { return end <= offset; };
    return std::ranges::partition_point(tokens.ends, ends_by_then) - tokens.ends.begin();
  }

  // Whether a token has only white space from `offset` on.
  bool IsBlank(size_t token, size_t offset = 0) const {
    const size_t begin = std::max(offset, BeginOf(token));
    return absl::StripAsciiWhitespace(text.substr(begin, tokens.ends[token] - begin)).empty();
  }

  // The first token of the text from `offset` on. A token that starts before `offset` and has only
  // white space after it belongs to the earlier text.
  size_t FirstTokenFrom(size_t offset) const {
    const size_t token = TokenAt(offset);
    return token < size() && BeginOf(token) < offset && IsBlank(token, offset) ? token + 1 : token;
  }

  // The first token that has more than white space from `offset` on.
  std::optional<size_t> NextWord(size_t offset) const {
    for (size_t token = TokenAt(offset); token < size(); ++token) {
      if (!IsBlank(token, offset)) return token;
    }
    return std::nullopt;
  }

  // The last token that is more than white space.
  std::optional<size_t> LastWord() const {
    for (size_t token = size(); token-- > 0;) {
      if (!IsBlank(token)) return token;
    }
    return std::nullopt;
  }

  std::string_view text;
  Tokenizer::Located tokens;
};

}  // namespace keel
