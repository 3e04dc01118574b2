// The initial tokens of a word, before BPE applies any merge.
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

// The smallest unit of a vocabulary, called a *letter* here: a byte as in GPT-2, or a character as
// in SentencePiece.
enum class Letters { kBytes, kCharacters };

// Returns the text that a vocabulary entry matches, or nullopt if it cannot match any text.
std::optional<std::string> TextOf(std::string_view spelling, Letters letters);

class Alphabet {
 public:
  static absl::StatusOr<Alphabet> Read(const Json& model, const Vocabulary& vocabulary,
                                       Letters letters);

  // Appends a token for each letter of `word`, with its end offset in the word. A letter that the
  // vocabulary lacks becomes byte-fallback tokens if there are any, or else the unknown token. If
  // there is neither, the letter is dropped.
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
