#include "framework/data/row_encoder.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <absl/strings/ascii.h>

#include "framework/base/text.h"
#include "framework/data/fields.h"

namespace keel {
namespace {

using Tokens = std::vector<TokenId>;

absl::StatusOr<Tokens> Tokenize(std::string_view text, const Column& column,
                                const Tokenizer& tokenizer) {
  absl::StatusOr<Tokens> tokens = tokenizer.Encode(text);
  if (!tokens.ok()) return WithContext(tokens.status(), Quoted(column.key));
  return tokens;
}

// Text that has been through a template may already start with the tokenizer's leading tokens.
void StripLeadingTokens(TokenSpan leading, Tokens& tokens) {
  const auto is_leading = [&](TokenId id) { return std::ranges::count(leading, id) > 0; };
  tokens.erase(tokens.begin(), std::ranges::find_if_not(tokens, is_leading));
}

// Such text may also end in end tokens, which templates often follow with a newline.
void EndOnce(TokenId end_token, const Tokenizer& tokenizer, Tokens& tokens) {
  size_t kept = tokens.size();
  for (size_t at = tokens.size(); at-- > 0;) {
    if (tokens[at] == end_token) {
      kept = at;
    } else if (!absl::StripAsciiWhitespace(tokenizer.Decode({&tokens[at], 1})).empty()) {
      break;
    }
  }
  tokens.resize(kept);
  tokens.push_back(end_token);
}

absl::Status CheckVocabulary(TokenSpan tokens, const Column& column, int64_t vocabulary_size) {
  for (const TokenId id : tokens) {
    if (id < 0 || id >= vocabulary_size) {
      return InputError(Quoted(column.key), " gives the token id ", id,
                        ", but the model's token ids are the integers from 0 to ",
                        vocabulary_size - 1, "; is data.tokenizer the model's tokenizer?");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EncodedRow> RowEncoder::Encode(const Row& row) const {
  const bool pretokenized = IsPretokenized(row);
  KEEL_ASSIGN_OR_RETURN(EncodedRow encoded, pretokenized ? FromIds(row) : FromText(row));
  for (size_t i = 0; i < encoded.responses.size(); ++i) {
    const int64_t length = std::ssize(encoded.responses[i]);
    if (length > (encoded.prompt.empty() ? 1 : 0)) continue;
    const Column& column = rules_.responses[i];
    return InputError(
        Quoted(pretokenized ? column.ids_key : column.key), " has no token to score: ",
        length == 0 ? "it is empty" : "the prompt is empty, so nothing predicts its only token");
  }
  return encoded;
}

bool RowEncoder::IsPretokenized(const Row& row) const {
  const auto has_ids = [&](const Column& column) { return HasIds(row, column); };
  return has_ids(prompt_) || std::ranges::any_of(rules_.responses, has_ids);
}

absl::StatusOr<EncodedRow> RowEncoder::FromIds(const Row& row) const {
  EncodedRow encoded;
  KEEL_ASSIGN_OR_RETURN(encoded.prompt, IdsField(row, prompt_, rules_.vocabulary_size));
  for (const Column& column : rules_.responses) {
    KEEL_ASSIGN_OR_RETURN(Tokens response, IdsField(row, column, rules_.vocabulary_size));
    encoded.responses.push_back(std::move(response));
  }
  return encoded;
}

absl::StatusOr<EncodedRow> RowEncoder::FromText(const Row& row) const {
  // The key comes first, so that misspelt ids keys are not reported as a missing tokenizer.
  KEEL_ASSIGN_OR_RETURN(const std::string_view prompt_text, TextField(row, prompt_));
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer());
  const std::optional<TokenId> end_token =
      tokenizer->end_token() ? tokenizer->end_token() : rules_.fallback_end_token;
  if (!end_token) {
    return InputError(
        "a response must end in an end token, but there is no eos_token in the ",
        "tokenizer's tokenizer_config.json and no eos_token_id in the model's config");
  }

  EncodedRow encoded;
  const TokenSpan leading = tokenizer->leading_tokens();
  KEEL_ASSIGN_OR_RETURN(encoded.prompt, Tokenize(prompt_text, prompt_, *tokenizer));
  StripLeadingTokens(leading, encoded.prompt);
  const bool responses_open_the_text = encoded.prompt.empty();
  encoded.prompt.insert(encoded.prompt.begin(), leading.begin(), leading.end());
  KEEL_RETURN_IF_ERROR(CheckVocabulary(encoded.prompt, prompt_, rules_.vocabulary_size));

  for (const Column& column : rules_.responses) {
    KEEL_ASSIGN_OR_RETURN(const std::string_view text, TextField(row, column));
    KEEL_ASSIGN_OR_RETURN(Tokens response, Tokenize(text, column, *tokenizer));
    if (responses_open_the_text) StripLeadingTokens(leading, response);
    EndOnce(*end_token, *tokenizer, response);
    KEEL_RETURN_IF_ERROR(CheckVocabulary(response, column, rules_.vocabulary_size));
    encoded.responses.push_back(std::move(response));
  }
  return encoded;
}

absl::StatusOr<const Tokenizer*> RowEncoder::SharedTokenizer() const {
  std::call_once(tokenizer_requested_, [&] { tokenizer_ = rules_.tokenizer(); });
  if (!tokenizer_.ok()) {
    return WithContext(tokenizer_.status(), Quoted(prompt_.key) + " is text and needs a tokenizer");
  }
  KEEL_CHECK(*tokenizer_ != nullptr);
  return tokenizer_;
}

}  // namespace keel
