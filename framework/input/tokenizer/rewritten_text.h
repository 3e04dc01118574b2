// Text made from other text, which can say where in the original a token ends.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "framework/core/base/token_id.h"

namespace keel {

struct Token {
  TokenId id;
  size_t end;  // A byte offset.
};

// Built from left to right, by saying what becomes of each part of the original.
class RewrittenText {
 public:
  void Keep(std::string_view part);
  void Replace(std::string_view part, std::string_view replacement);
  void Insert(std::string_view addition) { Replace("", addition); }
  // Keeps `part`, but for each `pattern` in it, which must not be empty.
  void ReplaceEach(std::string_view part, std::string_view pattern, std::string_view replacement);

  // Stays valid when the object is moved.
  std::string_view text() const { return {bytes_.data(), bytes_.size()}; }

  // Turns ends in this text, which must not decrease, into ends in the original. A token that ends
  // inside a replacement ends with the part that was replaced.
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
