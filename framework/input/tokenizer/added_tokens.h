// The "added_tokens" of tokenizer.json, which are matched whole wherever they appear in a text.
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
  // "lstrip" in tokenizer.json.
  bool takes_space_before;
  // "rstrip" in tokenizer.json.
  bool takes_space_after;
  bool normalized;  // Whether it is matched after normalisation, rather than before.
  bool special;
};

absl::StatusOr<std::vector<AddedToken>> ReadAddedTokens(const Json& list, const Bpe& model);

// Finds added tokens in text, preferring the leftmost match and then the longest.
class AddedTokenFinder {
 public:
  // A stretch of plain text, which may be empty, and the added token after it. The last segment has
  // no token.
  struct Segment {
    std::string_view text;
    std::optional<Token> token;  // Its end includes any whitespace that it strips.
  };

  void Add(std::string_view written, const AddedToken& token);

  std::vector<Segment> Split(std::string_view text) const;

 private:
  using Node = size_t;  // A node of the trie. The root is 0.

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
