// Byte-pair encoding over a byte-level vocabulary: the "model" of tokenizer.json.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/base/json.h"
#include "framework/base/status.h"
#include "framework/data/example.h"

namespace keel {

class Bpe {
 public:
  static absl::StatusOr<Bpe> Read(const Json& model);

  // Appends the tokens of one word. A byte that the vocabulary lacks becomes the unknown token, or
  // is dropped where there is none.
  void Encode(std::string_view word, std::vector<TokenId>& ids) const;

  // Empty for an id outside the vocabulary.
  std::string_view BytesOf(TokenId id) const;

  // Looks a token up as tokenizer.json spells it.
  std::optional<TokenId> Find(std::string_view spelling) const;

  TokenId size() const { return static_cast<TokenId>(ids_by_spelling_.size()); }

 private:
  struct Merge {
    int32_t rank;  // The lowest goes first.
    TokenId result;
  };

  absl::Status ReadVocabulary(const Json& vocabulary);
  absl::Status ReadMerges(const Json& merges);
  absl::Status ReadUnknownToken(const Json& model);
  void DropWordsThatMergeOtherwise();

  void ApplyMerges(std::string_view word, std::vector<TokenId>& ids) const;

  absl::flat_hash_map<std::string, TokenId> ids_by_spelling_;
  absl::flat_hash_map<TokenId, std::string> bytes_by_id_;
  std::array<std::optional<TokenId>, 256> ids_by_byte_;
  absl::flat_hash_map<std::pair<TokenId, TokenId>, Merge> merges_;
  // The words that encode as one token. Most text consists of these, and needs no merging.
  absl::flat_hash_map<std::string, TokenId> whole_words_;
};

}  // namespace keel
