// Converts text to the same token ids as Hugging Face's `tokenizers` library.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"

namespace keel {

// A tokenizer is immutable once loaded, so any number of threads may share one.
class Tokenizer {
 public:
  struct Located {
    std::vector<TokenId> ids;
    std::vector<size_t> ends;  // For each id, the byte offset in the text at which it ends.
  };

  // Reads tokenizer.json in `folder`, and the end token's name from the files beside it. If the
  // tokenizer uses a feature that Keel cannot reproduce exactly, the error names that feature.
  // Each of `new_tokens` becomes an added token, with the next free id unless it has one already.
  static absl::StatusOr<std::unique_ptr<Tokenizer>> Load(
      const fs::path& folder, const std::vector<std::string>& new_tokens = {});

  ~Tokenizer();

  // Encodes `text` without adding special tokens, but recognises those written out in it. Invalid
  // UTF-8 is an error.
  absl::StatusOr<std::vector<TokenId>> Encode(std::string_view text) const;

  // Encodes `text` as the continuation of the tokens `before`, so a tokenizer that puts a space
  // before each text puts none between the two. Of a very long text it may encode only the start,
  // which then has more than `wanted` tokens. The first `wanted` are those of the whole text.
  static constexpr int64_t kAllTokens = std::numeric_limits<int64_t>::max();
  absl::StatusOr<std::vector<TokenId>> EncodeAfter(TokenSpan before, std::string_view text,
                                                   int64_t wanted = kAllTokens) const;

  // Returns the same ids as Encode, with their end offsets, which never decrease. A space that the
  // tokenizer prepends has zero width, and an added token includes the whitespace that it strips.
  // Where NFC changes the text, offsets are approximate until the next ASCII character or added
  // token.
  absl::StatusOr<Located> EncodeWithEnds(std::string_view text) const;

  // Returns the bytes that `ids` stand for, including special tokens. The bytes may end in the
  // middle of a UTF-8 character. Each id decodes the same way in any position, so a space that
  // Encode prepended is not removed.
  std::string Decode(TokenSpan ids) const;

  // Returns the id of `token`, which is spelt as in tokenizer.json.
  std::optional<TokenId> Find(std::string_view token) const;

  // Whether `id` is an added token that is marked as special, as end tokens are.
  bool IsSpecial(TokenId id) const;

  // Returns the special tokens, such as BOS, that the tokenizer puts before a text.
  TokenSpan leading_tokens() const;

  std::optional<TokenId> end_token() const;

 private:
  struct Pipeline;

  explicit Tokenizer(std::unique_ptr<const Pipeline> pipeline);

  std::unique_ptr<const Pipeline> pipeline_;
};

}  // namespace keel
