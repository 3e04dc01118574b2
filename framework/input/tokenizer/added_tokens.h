// Tokens that are recognised whole, wherever they are written: "added_tokens" in tokenizer.json.
#pragma once

#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"
#include "framework/input/tokenizer/bpe.h"

namespace keel {

struct AddedToken {
  std::string content;
  TokenId id;
  bool takes_space_before;
  bool takes_space_after;
  bool normalized;  // Sought after normalisation, rather than before.
};

absl::StatusOr<std::vector<AddedToken>> ReadAddedTokens(const Json& list, const Bpe& model);

// Finds added tokens in text: the leftmost first, and the longest of those that start there.
class AddedTokenFinder {
 public:
  // Plain text, which may be empty, and the token after it. The last segment has no token.
  struct Segment {
    std::string_view text;
    std::optional<Token> token;  // It ends after any space that it takes.
  };

  void Add(std::string_view written, const AddedToken& token);

  std::vector<Segment> Split(std::string_view text) const;

 private:
  using Node = size_t;  // Of a trie whose root is 0.

  struct Match {
    const AddedToken* token = nullptr;
    size_t size = 0;
  };

  Match LongestAtStartOf(std::string_view text) const;

  std::bitset<256> first_bytes_;
  absl::flat_hash_map<std::pair<Node, char>, Node> children_;
  absl::flat_hash_map<Node, AddedToken> tokens_;
};

}  // namespace keel
