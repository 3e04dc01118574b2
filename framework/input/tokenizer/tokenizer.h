// Text to token ids, as Hugging Face's `tokenizers` gives them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"

namespace keel {

// Immutable once loaded: any number of threads may use one.
class Tokenizer {
 public:
  struct Located {
    std::vector<TokenId> ids;
    std::vector<size_t> ends;  // For each id, the byte offset in the text at which it ends.
  };

  // Reads tokenizer.json, and the end token's name from the files beside it. What it cannot
  // reproduce exactly is refused by name.
  static absl::StatusOr<std::unique_ptr<Tokenizer>> Load(const fs::path& folder);

  ~Tokenizer();

  // Adds no special token, but recognises those written out in `text`. Fails on broken UTF-8.
  absl::StatusOr<std::vector<TokenId>> Encode(std::string_view text) const;

  // Encode's ids, and their ends, which never decrease. A space that the tokenizer puts before a
  // text has no width, and an added token includes the space that it strips. Where NFC changes
  // the text, ends are exact again from the next ASCII character or added token.
  absl::StatusOr<Located> EncodeWithEnds(std::string_view text) const;

  // The bytes that `ids` stand for, special tokens included. They may end inside a character.
  // Each id gives the same bytes anywhere, so a space that Encode put before the text is there.
  std::string Decode(TokenSpan ids) const;

  // The special tokens that the tokenizer puts before a text.
  TokenSpan leading_tokens() const;

  std::optional<TokenId> end_token() const;

 private:
  struct Pipeline;

  explicit Tokenizer(std::unique_ptr<const Pipeline> pipeline);

  std::unique_ptr<const Pipeline> pipeline_;
};

}  // namespace keel
