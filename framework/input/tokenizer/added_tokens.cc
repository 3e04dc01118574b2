#include "framework/input/tokenizer/added_tokens.h"

#include <algorithm>
#include <cstdint>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/description.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {

absl::StatusOr<std::vector<AddedToken>> ReadAddedTokens(const Json& list, const Bpe& model) {
  std::vector<AddedToken> tokens;
  if (list.is_null()) return tokens;
  // `tokenizers` ignores the ids in the file, and numbers new tokens from the end of the
  // vocabulary.
  absl::flat_hash_map<std::string_view, TokenId> new_ids;
  for (const Json& entry : Items(list)) {
    const std::string& content = Text(entry.at("content"));
    if (content.empty()) continue;
    if (entry.at("single_word").get<bool>()) {
      return InputError("single_word, which ", Quoted(content), " sets, is not supported");
    }
    std::optional<TokenId> id = model.Find(content);
    if (!id) id = new_ids.try_emplace(content, model.size() + new_ids.size()).first->second;
    tokens.push_back({.content = content,
                      .id = *id,
                      .takes_space_before = entry.at("lstrip").get<bool>(),
                      .takes_space_after = entry.at("rstrip").get<bool>(),
                      .normalized = entry.at("normalized").get<bool>(),
                      .special = entry.value("special", false)});
  }
  return tokens;
}

void AddedTokenFinder::Add(std::string_view written, const AddedToken& token) {
  first_bytes_.set(static_cast<uint8_t>(written.front()));
  Node node = 0;
  for (const char byte : written) {
    node = children_.try_emplace({node, byte}, children_.size() + 1).first->second;
  }
  tokens_.insert_or_assign(node, token);
}

AddedTokenFinder::Match AddedTokenFinder::LongestAtStartOf(std::string_view text) const {
  Match longest;
  Node node = 0;
  for (size_t size = 1; size <= text.size(); ++size) {
    const auto child = children_.find({node, text[size - 1]});
    if (child == children_.end()) break;
    node = child->second;
    if (const auto token = tokens_.find(node); token != tokens_.end()) {
      longest = {.token = &token->second, .size = size};
    }
  }
  return longest;
}

std::vector<AddedTokenFinder::Segment> AddedTokenFinder::Split(std::string_view text) const {
  std::vector<Segment> segments;
  size_t done = 0;  // This is ahead of `at` after a token that strips the whitespace after it.
  for (size_t at = 0; at < text.size();) {
    const bool promising = first_bytes_[static_cast<uint8_t>(text[at])];
    const auto [token, size] = promising ? LongestAtStartOf(text.substr(at)) : Match();
    if (token == nullptr) {
      ++at;
      continue;
    }
    const std::string_view before = text.substr(done, std::max(at, done) - done);
    at += size;
    done = token->takes_space_after
               ? text.size() - WithoutLeadingSpace(text.substr(std::max(at, done))).size()
               : at;
    segments.push_back({.text = token->takes_space_before ? WithoutTrailingSpace(before) : before,
                        .token = Token{.id = token->id, .end = done}});
  }
  segments.push_back({.text = text.substr(done)});
  return segments;
}

}  // namespace keel
