// Byte-pair encoding: the "model" of tokenizer.json.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"
#include "framework/input/tokenizer/alphabet.h"
#include "framework/input/tokenizer/rewritten_text.h"

namespace keel {

class Bpe {
 public:
  static absl::StatusOr<Bpe> Read(const Json& model, Letters letters);

  // Appends the tokens of `word`, in O(n log n) time. `offset` is where the word starts in the
  // text, and is added to each token's end. Merging takes about 50 bytes of memory for each byte
  // of the word, so a word of more than kLongestWordBytes is refused.
  static constexpr size_t kLongestWordBytes = size_t{4} << 20;
  absl::Status Encode(std::string_view word, size_t offset, std::vector<Token>& tokens) const;

  // Returns a token as tokenizer.json spells it, or "" for an id outside the vocabulary.
  std::string_view SpellingOf(TokenId id) const;

  // Looks a token up as tokenizer.json spells it.
  std::optional<TokenId> Find(std::string_view spelling) const;

  TokenId size() const { return static_cast<TokenId>(ids_by_spelling_.size()); }

 private:
  struct Merge {
    int32_t rank;  // The merge with the lowest rank is applied first.
    TokenId result;
  };

  absl::Status ReadVocabulary(const Json& vocabulary, Letters letters);
  absl::Status ReadMerges(const Json& merges);
  void FindWordEndings();
  void DropWordsThatMergeOtherwise();

  absl::Status EncodePart(std::string_view part, size_t offset, std::vector<Token>& tokens) const;
  void ApplyMerges(std::string_view word, size_t offset, std::vector<Token>& tokens) const;

  Vocabulary ids_by_spelling_;
  absl::flat_hash_map<TokenId, std::string> spellings_by_id_;
  Alphabet alphabet_;
  absl::flat_hash_map<std::pair<TokenId, TokenId>, Merge> merges_;
  // The words that encode as one token. Most text consists of these, and needs no merging.
  absl::flat_hash_map<std::string, TokenId> whole_words_;
  // The ASCII characters that no merge joins to a following "▁". SentencePiece treats a whole text
  // as one word. Encode splits it between such a character and a "▁", and then merges or looks up
  // each part separately.
  std::bitset<256> word_endings_;
};

}  // namespace keel
