#include "framework/tokenizer/bpe.h"

#include <compare>
#include <cstddef>
#include <functional>
#include <queue>

#include <absl/strings/str_split.h>

#include "framework/base/text.h"
#include "framework/tokenizer/byte_alphabet.h"
#include "framework/tokenizer/description.h"

namespace keel {
namespace {

absl::Status CheckIsPlainBpe(const Json& model) {
  // Early files name no type.
  if (const std::string type = model.value("type", "BPE"); type != "BPE") return Unsupported(type);
  for (const char* feature :
       {"byte_fallback", "dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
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

// A token of the word being merged, in a linked list.
struct Symbol {
  TokenId id;  // kNoToken once the symbol before has absorbed it.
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

absl::StatusOr<Bpe> Bpe::Read(const Json& model) {
  KEEL_RETURN_IF_ERROR(CheckIsPlainBpe(model));
  Bpe bpe;
  KEEL_RETURN_IF_ERROR(bpe.ReadVocabulary(model.at("vocab")));
  KEEL_RETURN_IF_ERROR(bpe.ReadMerges(model.at("merges")));
  KEEL_RETURN_IF_ERROR(bpe.ReadUnknownToken(model));
  if (Field(model, "ignore_merges") != true) bpe.DropWordsThatMergeOtherwise();
  return bpe;
}

absl::Status Bpe::ReadVocabulary(const Json& vocabulary) {
  for (const auto& [spelling, value] : vocabulary.get_ref<const Json::object_t&>()) {
    KEEL_ASSIGN_OR_RETURN(const TokenId id, ReadTokenId(value));
    const std::optional<std::string> bytes = SpeltBytes(spelling);
    if (!bytes_by_id_.emplace(id, bytes.value_or(spelling)).second) {
      return InputError("two tokens have the id ", id);
    }
    ids_by_spelling_.emplace(spelling, id);
    if (!bytes) continue;
    whole_words_.emplace(*bytes, id);
    if (bytes->size() == 1) ids_by_byte_[static_cast<uint8_t>(bytes->front())] = id;
  }
  return absl::OkStatus();
}

absl::Status Bpe::ReadMerges(const Json& merges) {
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

absl::Status Bpe::ReadUnknownToken(const Json& model) {
  const Json& spelling = Field(model, "unk_token");
  if (spelling.is_null()) return absl::OkStatus();
  const std::optional<TokenId> unknown = Find(Text(spelling));
  for (std::optional<TokenId>& id : ids_by_byte_) {
    if (id) continue;
    if (!unknown) return InputError("the vocabulary lacks unk_token ", Quoted(Text(spelling)));
    if (Field(model, "fuse_unk") == true) return Unsupported("fuse_unk");
    id = unknown;
  }
  return absl::OkStatus();
}

// A word may be in the vocabulary although its merges lead to other tokens.
void Bpe::DropWordsThatMergeOtherwise() {
  std::vector<TokenId> ids;
  absl::erase_if(whole_words_, [&](const auto& word) {
    ids.clear();
    ApplyMerges(word.first, ids);
    return ids.size() != 1 || ids.front() != word.second;
  });
}

void Bpe::Encode(std::string_view word, std::vector<TokenId>& ids) const {
  if (const auto whole = whole_words_.find(word); whole != whole_words_.end()) {
    ids.push_back(whole->second);
  } else {
    ApplyMerges(word, ids);
  }
}

void Bpe::ApplyMerges(std::string_view word, std::vector<TokenId>& ids) const {
  // A symbol that merges with nothing stands at each end.
  std::vector<Symbol> symbols;
  symbols.reserve(word.size() + 2);
  const auto append = [&](TokenId id) {
    symbols.push_back({.id = id, .previous = symbols.size() - 1, .next = symbols.size() + 1});
  };
  append(kNoToken);
  for (const char byte : word) {
    if (const std::optional<TokenId> id = ids_by_byte_[static_cast<uint8_t>(byte)]) append(*id);
  }
  append(kNoToken);

  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto offer = [&](size_t left) {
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
  for (size_t left = 1; left + 2 < symbols.size(); ++left) offer(left);

  while (!queue.empty()) {
    const Candidate best = queue.top();
    queue.pop();
    Symbol& left = symbols[best.left];
    Symbol& right = symbols[left.next];
    if (left.id != best.left_id || right.id != best.right_id) continue;
    left.id = best.result;
    right.id = kNoToken;
    left.next = right.next;
    symbols[left.next].previous = best.left;
    offer(left.previous);
    offer(best.left);
  }

  for (const Symbol& symbol : symbols) {
    if (symbol.id != kNoToken) ids.push_back(symbol.id);
  }
}

std::string_view Bpe::BytesOf(TokenId id) const {
  const auto token = bytes_by_id_.find(id);
  return token == bytes_by_id_.end() ? std::string_view() : token->second;
}

std::optional<TokenId> Bpe::Find(std::string_view spelling) const {
  const auto token = ids_by_spelling_.find(spelling);
  return token == ids_by_spelling_.end() ? std::nullopt : std::optional(token->second);
}

}  // namespace keel
