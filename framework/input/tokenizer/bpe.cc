#include "framework/input/tokenizer/bpe.h"

#include <compare>
#include <cstddef>
#include <functional>
#include <queue>

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"
#include "framework/input/tokenizer/description.h"

namespace keel {
namespace {

absl::Status CheckIsPlainBpe(const Json& model) {
  // Early files name no type.
  if (const std::string type = model.value("type", "BPE"); type != "BPE") return Unsupported(type);
  for (const char* feature : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& value = Field(model, feature);
    const bool off = value.is_null() || value == false || value == 0 || value == Json("");
    if (!off) return Unsupported(feature);
  }
  return absl::OkStatus();
}

// A merge is written "a b" or ["a", "b"].
std::vector<std::string_view> PartsOf(const Json& merge) {
  if (merge.is_string()) return absl::StrSplit(Text(merge), ' ');
  std::vector<std::string_view> parts;
  for (const Json& part : Items(merge)) parts.emplace_back(Text(part));
  return parts;
}

constexpr TokenId kNoToken = -1;
constexpr std::string_view kSpaceMark = "▁";
constexpr size_t kUsualWordSize = 32;

// A token of the word being merged, in a linked list.
struct Symbol {
  TokenId id;  // kNoToken once the symbol before has absorbed it.
  size_t end;
  size_t previous;
  size_t next;
};

// A merge that was possible when it was queued. The lowest rank goes first, then the leftmost.
struct Candidate {
  int32_t rank;
  size_t left;
  TokenId left_id;
  TokenId right_id;
  TokenId result;

  auto operator<=>(const Candidate&) const = default;
};

}  // namespace

absl::StatusOr<Bpe> Bpe::Read(const Json& model, Letters letters) {
  KEEL_RETURN_IF_ERROR(CheckIsPlainBpe(model));
  Bpe bpe;
  KEEL_RETURN_IF_ERROR(bpe.ReadVocabulary(model.at("vocab"), letters));
  KEEL_RETURN_IF_ERROR(bpe.ReadMerges(model.at("merges")));
  KEEL_ASSIGN_OR_RETURN(bpe.alphabet_, Alphabet::Read(model, bpe.ids_by_spelling_, letters));
  if (Field(model, "ignore_merges") != true) {
    bpe.DropWordsThatMergeOtherwise();
    if (letters == Letters::kCharacters) bpe.FindWordEndings();
  }
  return bpe;
}

absl::Status Bpe::ReadVocabulary(const Json& vocabulary, Letters letters) {
  ids_by_spelling_.reserve(vocabulary.size());
  spellings_by_id_.reserve(vocabulary.size());
  whole_words_.reserve(vocabulary.size());
  for (const auto& [spelling, value] : vocabulary.get_ref<const Json::object_t&>()) {
    KEEL_ASSIGN_OR_RETURN(const TokenId id, ReadTokenId(value));
    if (!spellings_by_id_.emplace(id, spelling).second) {
      return InputError("two tokens have the id ", id);
    }
    ids_by_spelling_.emplace(spelling, id);
    if (auto text = TextOf(spelling, letters)) whole_words_.emplace(*std::move(text), id);
  }
  return absl::OkStatus();
}

absl::Status Bpe::ReadMerges(const Json& merges) {
  merges_.reserve(merges.size());
  int32_t rank = 0;
  for (const Json& merge : Items(merges)) {
    if (merge.is_string() && Text(merge).starts_with("#version")) continue;
    ++rank;
    const std::vector<std::string_view> parts = PartsOf(merge);
    if (parts.size() != 2) return InputError("merge ", rank, " is not a pair of tokens");
    const std::optional<TokenId> left = Find(parts[0]);
    const std::optional<TokenId> right = Find(parts[1]);
    const std::optional<TokenId> result = Find(absl::StrCat(parts[0], parts[1]));
    if (!left || !right || !result) {
      return InputError("the merge of ", Quoted(parts[0]), " and ", Quoted(parts[1]),
                        " needs a token that the vocabulary lacks");
    }
    merges_[{*left, *right}] = {.rank = rank, .result = *result};
  }
  return absl::OkStatus();
}

// A word can be in the vocabulary even though applying the merges to it gives other tokens. Such a
// word must not take the shortcut through `whole_words_`.
void Bpe::DropWordsThatMergeOtherwise() {
  std::vector<Token> tokens;
  absl::erase_if(whole_words_, [&](const auto& word) {
    tokens.clear();
    ApplyMerges(word.first, 0, tokens);
    return tokens.size() != 1 || tokens.front().id != word.second;
  });
}

void Bpe::FindWordEndings() {
  if (!alphabet_.Find(kSpaceMark)) return;
  for (size_t byte = 0; byte < word_endings_.size(); ++byte) {
    word_endings_[byte] = alphabet_.Find(std::string{static_cast<char>(byte)}).has_value();
  }
  // If a merge joins a character to a "▁", the two are adjacent in some token of the vocabulary.
  for (const auto& [spelling, id] : ids_by_spelling_) {
    for (size_t at = 0; (at = spelling.find(kSpaceMark, at + 1)) != std::string::npos;) {
      word_endings_.reset(static_cast<uint8_t>(spelling[at - 1]));
    }
  }
}

absl::Status Bpe::Encode(std::string_view word, size_t offset, std::vector<Token>& tokens) const {
  size_t done = 0;
  if (word_endings_.any()) {
    for (size_t at = 0; (at = word.find(kSpaceMark, at + 1)) != std::string_view::npos;) {
      if (!word_endings_[static_cast<uint8_t>(word[at - 1])]) continue;
      KEEL_RETURN_IF_ERROR(EncodePart(word.substr(done, at - done), offset + done, tokens));
      done = at;
    }
  }
  return EncodePart(word.substr(done), offset + done, tokens);
}

absl::Status Bpe::EncodePart(std::string_view part, size_t offset,
                             std::vector<Token>& tokens) const {
  if (const auto whole = whole_words_.find(part); whole != whole_words_.end()) {
    tokens.push_back({.id = whole->second, .end = offset + part.size()});
  } else if (part.size() <= kLongestWordBytes) {
    ApplyMerges(part, offset, tokens);
  } else {
    return InputError("the text has a word that is longer than the limit of ",
                      HumanBytes(kLongestWordBytes), ": ", Quoted(part.substr(0, 20)));
  }
  return absl::OkStatus();
}

void Bpe::ApplyMerges(std::string_view word, size_t offset, std::vector<Token>& tokens) const {
  const size_t first = tokens.size();
  alphabet_.Spell(word, tokens);

  // Each end of the list has a sentinel that merges with nothing.
  absl::InlinedVector<Symbol, kUsualWordSize> symbols;
  const auto append = [&](TokenId id, size_t end) {
    const size_t at = symbols.size();
    symbols.push_back({.id = id, .end = end, .previous = at - 1, .next = at + 1});
  };
  append(kNoToken, 0);
  for (const Token& letter : std::span(tokens).subspan(first)) append(letter.id, letter.end);
  append(kNoToken, 0);
  tokens.resize(first);

  std::priority_queue<Candidate, absl::InlinedVector<Candidate, kUsualWordSize>, std::greater<>>
      queue;
  const auto push_merge = [&](size_t left) {
    const TokenId left_id = symbols[left].id;
    const TokenId right_id = symbols[symbols[left].next].id;
    if (const auto merge = merges_.find({left_id, right_id}); merge != merges_.end()) {
      queue.push({.rank = merge->second.rank,
                  .left = left,
                  .left_id = left_id,
                  .right_id = right_id,
                  .result = merge->second.result});
    }
  };
  for (size_t left = 1; left + 2 < symbols.size(); ++left) push_merge(left);

  while (!queue.empty()) {
    const Candidate best = queue.top();
    queue.pop();
    Symbol& left = symbols[best.left];
    Symbol& right = symbols[left.next];
    if (left.id != best.left_id || right.id != best.right_id) continue;
    left.id = best.result;
    left.end = right.end;
    right.id = kNoToken;
    left.next = right.next;
    symbols[left.next].previous = best.left;
    push_merge(left.previous);
    push_merge(best.left);
  }

  for (const Symbol& symbol : symbols) {
    if (symbol.id != kNoToken) tokens.push_back({.id = symbol.id, .end = offset + symbol.end});
  }
}

std::string_view Bpe::SpellingOf(TokenId id) const {
  const auto token = spellings_by_id_.find(id);
  return token == spellings_by_id_.end() ? std::string_view() : token->second;
}

std::optional<TokenId> Bpe::Find(std::string_view spelling) const {
  const auto token = ids_by_spelling_.find(spelling);
  return token == ids_by_spelling_.end() ? std::nullopt : std::optional(token->second);
}

}  // namespace keel
