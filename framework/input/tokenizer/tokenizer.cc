#include "framework/input/tokenizer/tokenizer.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "framework/core/base/encoding.h"
#include "framework/input/tokenizer/added_tokens.h"
#include "framework/input/tokenizer/bpe.h"
#include "framework/input/tokenizer/decoder.h"
#include "framework/input/tokenizer/description.h"
#include "framework/input/tokenizer/more_tokens.h"
#include "framework/input/tokenizer/normalizer.h"
#include "framework/input/tokenizer/pre_tokenizer.h"
#include "framework/input/tokenizer/special_tokens.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

// Converts the tokens' end offsets in `part` to offsets in `whole`, which contains `part`.
void Shift(std::span<Token> tokens, std::string_view part, std::string_view whole) {
  for (Token& token : tokens) token.end += part.data() - whole.data();
}

}  // namespace

struct Tokenizer::Pipeline {
  absl::Status Read(const Json& file, const Json& more_tokens);
  std::optional<TokenId> Find(std::string_view name) const;

  absl::StatusOr<std::vector<Token>> Encode(std::string_view text, Preceded preceded) const;
  // These append tokens whose ends are offsets in `text`.
  absl::Status EncodeBetweenRawTokens(std::string_view text, Preceded preceded,
                                      std::vector<Token>& tokens) const;
  absl::Status EncodePlain(std::string_view text, Preceded preceded,
                           std::vector<Token>& tokens) const;

  // These are the stages, in the order in which text passes through them.
  AddedTokenFinder raw_tokens;
  Normalizer normalizer;
  AddedTokenFinder normalized_tokens;
  PreTokenizer pre_tokenizer;
  Bpe model;
  Decoder decoder;

  Vocabulary added_ids;
  absl::flat_hash_map<TokenId, std::string> added_bytes;
  std::set<TokenId> special_ids;
  std::vector<TokenId> leading_tokens;
  std::optional<TokenId> end_token;
};

absl::Status Tokenizer::Pipeline::Read(const Json& file, const Json& more_tokens) {
  KEEL_ASSIGN_OR_RETURN(normalizer, ReadSection(file, "normalizer", Normalizer::Read));
  KEEL_ASSIGN_OR_RETURN(pre_tokenizer, ReadSection(file, "pre_tokenizer", PreTokenizer::Read));
  const Letters letters = pre_tokenizer.letters();
  const auto read_model = [&](const Json& stage) { return Bpe::Read(stage, letters); };
  KEEL_ASSIGN_OR_RETURN(model, ReadSection(file, "model", read_model));
  const auto read_decoder = [&](const Json& stage) { return Decoder::Read(stage, letters); };
  KEEL_ASSIGN_OR_RETURN(decoder, ReadSection(file, "decoder", read_decoder));
  KEEL_ASSIGN_OR_RETURN(leading_tokens, ReadSection(file, "post_processor", ReadLeadingTokens));
  const auto read_added = [&](Json list) {
    for (const Json& token : more_tokens) list.push_back(token);
    return ReadAddedTokens(list, model);
  };
  KEEL_ASSIGN_OR_RETURN(const auto added, ReadSection(file, "added_tokens", read_added));
  for (const AddedToken& token : added) {
    const std::string written(token.normalized ? normalizer.Apply(token.content).text
                                               : token.content);
    (token.normalized ? normalized_tokens : raw_tokens).Add(written, token);
    added_ids[token.content] = token.id;
    if (token.special) special_ids.insert(token.id);
    added_bytes[token.id] = decoder.BytesOfAdded(written);
  }
  return absl::OkStatus();
}

std::optional<TokenId> Tokenizer::Pipeline::Find(std::string_view name) const {
  const auto added = added_ids.find(name);
  return added == added_ids.end() ? model.Find(name) : added->second;
}

absl::StatusOr<std::vector<Token>> Tokenizer::Pipeline::Encode(std::string_view text,
                                                               Preceded preceded) const {
  if (const std::optional<size_t> offset = FindBrokenUtf8(text)) {
    return InputError("the text is not valid UTF-8 at byte ", *offset + 1);
  }
  std::vector<Token> tokens;
  for (const auto& [part, added] : raw_tokens.Split(text)) {
    const size_t done = tokens.size();
    KEEL_RETURN_IF_ERROR(
        EncodeBetweenRawTokens(part, std::exchange(preceded, Preceded::kByAddedToken), tokens));
    Shift(std::span(tokens).subspan(done), part, text);
    if (added) tokens.push_back(*added);
  }
  return tokens;
}

absl::Status Tokenizer::Pipeline::EncodeBetweenRawTokens(std::string_view text, Preceded preceded,
                                                         std::vector<Token>& tokens) const {
  const size_t earlier = tokens.size();
  const Normalizer::Result normal = normalizer.Apply(text, preceded == Preceded::kByText);
  for (const auto& [part, added] : normalized_tokens.Split(normal.text)) {
    const size_t done = tokens.size();
    KEEL_RETURN_IF_ERROR(
        EncodePlain(part, std::exchange(preceded, Preceded::kByAddedToken), tokens));
    Shift(std::span(tokens).subspan(done), part, normal.text);
    if (added) tokens.push_back(*added);
  }
  normal.MapBack(std::span(tokens).subspan(earlier));
  return absl::OkStatus();
}

absl::Status Tokenizer::Pipeline::EncodePlain(std::string_view text, Preceded preceded,
                                              std::vector<Token>& tokens) const {
  const size_t earlier = tokens.size();
  KEEL_ASSIGN_OR_RETURN(const PreTokenizer::Result cut, pre_tokenizer.Apply(text, preceded));
  for (const std::string_view word : cut.words) {
    KEEL_RETURN_IF_ERROR(model.Encode(word, word.data() - cut.spaced.text().data(), tokens));
  }
  cut.spaced.MapBack(std::span(tokens).subspan(earlier));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Tokenizer>> Tokenizer::Load(
    const fs::path& folder, const std::vector<std::string>& new_tokens) {
  const fs::path path = folder / "tokenizer.json";
  KEEL_ASSIGN_OR_RETURN(const Json file, ReadJsonObject(path));
  KEEL_ASSIGN_OR_RETURN(const Json more_tokens, TokensToAdd(folder, file, new_tokens));
  auto pipeline = std::make_unique<Pipeline>();
  if (const absl::Status status = pipeline->Read(file, more_tokens); !status.ok()) {
    return WithContext(status, path.string());
  }
  const auto find = [&](std::string_view name) { return pipeline->Find(name); };
  KEEL_ASSIGN_OR_RETURN(pipeline->end_token, ReadEndToken(folder, find));
  return std::unique_ptr<Tokenizer>(new Tokenizer(std::move(pipeline)));
}

Tokenizer::Tokenizer(std::unique_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

Tokenizer::~Tokenizer() = default;

absl::StatusOr<std::vector<TokenId>> Tokenizer::Encode(std::string_view text) const {
  KEEL_ASSIGN_OR_RETURN(Located located, EncodeWithEnds(text));
  return std::move(located.ids);
}

absl::StatusOr<std::vector<TokenId>> Tokenizer::EncodeAfter(TokenSpan before, std::string_view text,
                                                            int64_t wanted) const {
  Preceded preceded = Preceded::kByNothing;
  if (!before.empty()) {
    const bool added = pipeline_->added_bytes.contains(before.back());
    preceded = added ? Preceded::kByAddedToken : Preceded::kByText;
  }
  // Cutting a text changes only the tokens near the cut, which lie far beyond the wanted ones.
  constexpr size_t kFirstCutBytes = size_t{1} << 20;
  constexpr int64_t kSpareTokens = 1 << 14;
  for (size_t size = kFirstCutBytes;; size *= 2) {
    std::string_view part = text.substr(0, wanted == kAllTokens ? text.size() : size);
    while (part.size() < text.size() && (text[part.size()] & 0xC0) == 0x80) {
      part = text.substr(0, part.size() + 1);
    }
    KEEL_ASSIGN_OR_RETURN(const std::vector<Token> tokens, pipeline_->Encode(part, preceded));
    if (part.size() < text.size() && std::ssize(tokens) - kSpareTokens <= wanted) continue;
    std::vector<TokenId> ids(tokens.size());
    std::ranges::transform(tokens, ids.begin(), &Token::id);
    return ids;
  }
}

absl::StatusOr<Tokenizer::Located> Tokenizer::EncodeWithEnds(std::string_view text) const {
  KEEL_ASSIGN_OR_RETURN(const std::vector<Token> tokens,
                        pipeline_->Encode(text, Preceded::kByNothing));
  Located located;
  located.ids.reserve(tokens.size());
  located.ends.reserve(tokens.size());
  for (const auto& [id, end] : tokens) {
    located.ids.push_back(id);
    located.ends.push_back(end);
  }
  return located;
}

std::string Tokenizer::Decode(TokenSpan ids) const {
  std::string bytes;
  for (const TokenId id : ids) {
    const auto added = pipeline_->added_bytes.find(id);
    bytes += added == pipeline_->added_bytes.end()
                 ? pipeline_->decoder.BytesOf(pipeline_->model.SpellingOf(id))
                 : added->second;
  }
  return bytes;
}

std::optional<TokenId> Tokenizer::Find(std::string_view token) const {
  return pipeline_->Find(token);
}

bool Tokenizer::IsSpecial(TokenId id) const { return pipeline_->special_ids.contains(id); }

TokenSpan Tokenizer::leading_tokens() const { return pipeline_->leading_tokens; }

std::optional<TokenId> Tokenizer::end_token() const { return pipeline_->end_token; }

}  // namespace keel
