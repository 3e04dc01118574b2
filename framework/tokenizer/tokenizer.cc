#include "framework/tokenizer/tokenizer.h"

#include <utility>

#include <absl/container/flat_hash_map.h>

#include "framework/tokenizer/added_tokens.h"
#include "framework/tokenizer/bpe.h"
#include "framework/tokenizer/description.h"
#include "framework/tokenizer/pre_tokenizer.h"
#include "framework/tokenizer/special_tokens.h"
#include "framework/tokenizer/unicode.h"

namespace keel {
namespace {

using Normalizer = std::string (*)(std::string_view);

absl::StatusOr<Normalizer> ReadNormalizer(const Json& stage) {
  Normalizer normalize = [](std::string_view text) { return std::string(text); };
  for (const Json* step : StepsOf(stage, "normalizers")) {
    if (const std::string& type = Text(step->at("type")); type != "NFC") return Unsupported(type);
    normalize = ToNfc;
  }
  return normalize;
}

}  // namespace

struct Tokenizer::Pipeline {
  absl::Status Read(const Json& file);
  std::optional<TokenId> Find(std::string_view name) const;

  // The stages, in the order in which text passes them.
  AddedTokenFinder raw_tokens;
  Normalizer normalize = nullptr;
  AddedTokenFinder normalized_tokens;
  PreTokenizer pre_tokenizer;
  Bpe model;

  absl::flat_hash_map<TokenId, std::string> added_contents;
  std::vector<TokenId> leading_tokens;
  std::optional<TokenId> end_token;
};

absl::Status Tokenizer::Pipeline::Read(const Json& file) {
  KEEL_ASSIGN_OR_RETURN(model, ReadSection(file, "model", Bpe::Read));
  KEEL_ASSIGN_OR_RETURN(normalize, ReadSection(file, "normalizer", ReadNormalizer));
  KEEL_ASSIGN_OR_RETURN(pre_tokenizer, ReadSection(file, "pre_tokenizer", PreTokenizer::Read));
  KEEL_ASSIGN_OR_RETURN(leading_tokens, ReadSection(file, "post_processor", ReadLeadingTokens));
  const auto read_added = [this](const Json& list) { return ReadAddedTokens(list, model); };
  KEEL_ASSIGN_OR_RETURN(const auto added, ReadSection(file, "added_tokens", read_added));
  for (const AddedToken& token : added) {
    added_contents[token.id] = token.content;
    if (token.normalized) {
      normalized_tokens.Add(normalize(token.content), token);
    } else {
      raw_tokens.Add(token.content, token);
    }
  }
  return absl::OkStatus();
}

std::optional<TokenId> Tokenizer::Pipeline::Find(std::string_view name) const {
  for (const auto& [id, content] : added_contents) {
    if (content == name) return id;
  }
  return model.Find(name);
}

absl::StatusOr<std::unique_ptr<Tokenizer>> Tokenizer::Load(const fs::path& folder) {
  const fs::path path = folder / "tokenizer.json";
  KEEL_ASSIGN_OR_RETURN(const Json file, ReadJsonObject(path));
  auto pipeline = std::make_unique<Pipeline>();
  if (const absl::Status status = pipeline->Read(file); !status.ok()) {
    return WithContext(status, path.string());
  }
  const auto find = [&](std::string_view name) { return pipeline->Find(name); };
  KEEL_ASSIGN_OR_RETURN(pipeline->end_token, ReadEndToken(folder, find));
  return std::unique_ptr<Tokenizer>(new Tokenizer(std::move(pipeline)));
}

Tokenizer::Tokenizer(std::unique_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

Tokenizer::~Tokenizer() = default;

absl::StatusOr<std::vector<TokenId>> Tokenizer::Encode(std::string_view text) const {
  if (const std::optional<size_t> offset = FindBrokenUtf8(text)) {
    return InputError("the text is not valid UTF-8 at byte ", *offset + 1);
  }
  std::vector<TokenId> ids;
  const auto encode_word = [&](std::string_view word) { pipeline_->model.Encode(word, ids); };
  for (const AddedTokenFinder::Segment& raw : pipeline_->raw_tokens.Split(text)) {
    const std::string normalized = pipeline_->normalize(raw.text);
    for (const AddedTokenFinder::Segment& plain : pipeline_->normalized_tokens.Split(normalized)) {
      KEEL_RETURN_IF_ERROR(pipeline_->pre_tokenizer.ForEachWord(plain.text, encode_word));
      if (plain.token) ids.push_back(*plain.token);
    }
    if (const std::optional<TokenId> token = raw.token) ids.push_back(*token);
  }
  return ids;
}

std::string Tokenizer::Decode(TokenSpan ids) const {
  std::string bytes;
  for (const TokenId id : ids) {
    const auto added = pipeline_->added_contents.find(id);
    bytes +=
        added == pipeline_->added_contents.end() ? pipeline_->model.BytesOf(id) : added->second;
  }
  return bytes;
}

TokenSpan Tokenizer::leading_tokens() const { return pipeline_->leading_tokens; }

std::optional<TokenId> Tokenizer::end_token() const { return pipeline_->end_token; }

}  // namespace keel
