#include "framework/input/tokenizer/rewritten_text.h"

#include <algorithm>

namespace keel {

void RewrittenText::Keep(std::string_view part) {
  bytes_.insert(bytes_.end(), part.begin(), part.end());
  original_size_ += part.size();
}

void RewrittenText::Replace(std::string_view part, std::string_view replacement) {
  const size_t begin = bytes_.size();
  bytes_.insert(bytes_.end(), replacement.begin(), replacement.end());
  original_size_ += part.size();
  edits_.push_back({.begin = begin, .end = bytes_.size(), .original_end = original_size_});
}

void RewrittenText::ReplaceEach(std::string_view part, std::string_view pattern,
                                std::string_view replacement) {
  if (pattern != replacement) {
    for (size_t at = part.find(pattern); at != std::string_view::npos; at = part.find(pattern)) {
      Keep(part.substr(0, at));
      Replace(pattern, replacement);
      part.remove_prefix(at + pattern.size());
    }
  }
  Keep(part);
}

void RewrittenText::MapBack(std::span<Token> tokens) const {
  Edit last = {};  // The last edit that begins before the token ends.
  auto next = edits_.begin();
  for (Token& token : tokens) {
    while (next != edits_.end() && next->begin < token.end) last = *next++;
    token.end = last.original_end + (std::max(token.end, last.end) - last.end);
  }
}

}  // namespace keel
