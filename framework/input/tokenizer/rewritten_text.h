// Text derived from other text, with the edits needed to map token offsets back to the original.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "framework/core/base/token_id.h"

namespace keel {

struct Token {
  TokenId id;
  size_t end;  // The byte offset in the text at which the token ends.
};

// The caller builds the text from left to right, by keeping or replacing each part of the original.
class RewrittenText {
 public:
  void Keep(std::string_view part);
  void Replace(std::string_view part, std::string_view replacement);
  void Insert(std::string_view addition) { Replace("", addition); }
  // Keeps `part`, except that each occurrence of `pattern` is replaced. `pattern` must not be
  // empty.
  void ReplaceEach(std::string_view part, std::string_view pattern, std::string_view replacement);

  // The view stays valid when this object is moved.
  std::string_view text() const { return {bytes_.data(), bytes_.size()}; }

  // Converts the tokens' end offsets in this text, which must not decrease, to offsets in the
  // original. A token that ends inside a replacement is mapped to the end of the replaced part.
  void MapBack(std::span<Token> tokens) const;

 private:
  struct Edit {
    size_t begin;
    size_t end;
    size_t original_end;
  };

  std::vector<char> bytes_;
  std::vector<Edit> edits_;
  size_t original_size_ = 0;
};

}  // namespace keel
