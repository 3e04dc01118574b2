// The tokens that a word starts as, before any of them merge.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/rewritten_text.h"

namespace keel {

// Token ids by their spelling in tokenizer.json.
using Vocabulary = absl::flat_hash_map<std::string, TokenId>;

// What the smallest tokens are: bytes as in GPT-2, or characters as in SentencePiece.
enum class Letters { kBytes, kCharacters };

// The text that a token matches, or nothing if there can be none.
std::optional<std::string> TextOf(std::string_view spelling, Letters letters);

class Alphabet {
 public:
  static absl::StatusOr<Alphabet> Read(const Json& model, const Vocabulary& vocabulary,
                                       Letters letters);

  // Appends a token for each letter of `word`, with its end in the word. A letter that the
  // vocabulary lacks becomes its bytes' tokens, or else the unknown token, or else is dropped.
  void Spell(std::string_view word, std::vector<Token>& tokens) const;

  std::optional<TokenId> Find(std::string_view letter) const;

 private:
  using IdsByByte = std::array<std::optional<TokenId>, 256>;

  bool SpellsEveryText() const;
  bool HasFallback(std::string_view letter) const;

  Letters letters_ = Letters::kBytes;
  IdsByByte short_letters_;
  Vocabulary long_letters_;
  IdsByByte fallback_;
  std::optional<TokenId> unknown_;
  bool fuse_unknown_ = false;
};

}  // namespace keel
