#include "framework/data/row_encoder.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include <absl/strings/ascii.h>

#include "framework/base/text.h"

namespace keel {
namespace {

using Tokens = std::vector<TokenId>;

absl::StatusOr<Tokens> Tokenize(const Field& field, const Tokenizer& tokenizer) {
  KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
  absl::StatusOr<Tokens> tokens = tokenizer.Encode(text);
  if (!tokens.ok()) return WithContext(tokens.status(), field.name);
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

absl::Status CheckVocabulary(TokenSpan tokens, const Field& field, int64_t vocabulary_size) {
  for (const TokenId id : tokens) {
    if (id < 0 || id >= vocabulary_size) {
      return InputError(field.name, " gives the token id ", id,
                        ", but the model's token ids are the integers from 0 to ",
                        vocabulary_size - 1, "; is data.tokenizer the model's tokenizer?");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OwnedExample> RowEncoder::Encode(const Row& row) const {
  // The keys come first, so that misspelt ids keys are not reported as a missing tokenizer.
  const bool ids = IsPretokenized(row);
  KEEL_ASSIGN_OR_RETURN(const std::vector<Field> prompt, FieldsOf(row, prompt_, ids));
  std::vector<Field> responses;
  for (const Column& column : rules_.responses) {
    KEEL_ASSIGN_OR_RETURN(const std::vector<Field> fields, FieldsOf(row, column, ids));
    std::ranges::copy(fields, std::back_inserter(responses));
  }

  KEEL_ASSIGN_OR_RETURN(OwnedExample example,
                        ids ? FromIds(prompt[0], responses) : FromText(prompt[0], responses));
  for (size_t i = 0; i < responses.size(); ++i) {
    if (example.targets(i) > 0) continue;
    return InputError(responses[i].name, " has no token to score: ",
                      example.responses[i].empty()
                          ? "it is empty"
                          : "the prompt is empty, so nothing predicts its only token");
  }

  const bool single = rules_.responses.size() == 1 && !rules_.responses[0].is_list;
  for (const NumberColumn& column : rules_.numbers) {
    KEEL_ASSIGN_OR_RETURN(example.numbers.emplace_back(), NumbersOf(row, column, example, single));
  }
  return example;
}

bool RowEncoder::IsPretokenized(const Row& row) const {
  const auto has_ids = [&](const Column& column) { return HasIds(row, column); };
  return has_ids(prompt_) || std::ranges::any_of(rules_.responses, has_ids);
}

absl::StatusOr<OwnedExample> RowEncoder::FromIds(const Field& prompt,
                                                 const std::vector<Field>& responses) const {
  OwnedExample encoded;
  KEEL_ASSIGN_OR_RETURN(encoded.prompt, AsIds(prompt, rules_.vocabulary_size));
  for (const Field& field : responses) {
    KEEL_ASSIGN_OR_RETURN(encoded.responses.emplace_back(), AsIds(field, rules_.vocabulary_size));
  }
  return encoded;
}

absl::StatusOr<OwnedExample> RowEncoder::FromText(const Field& prompt,
                                                  const std::vector<Field>& responses) const {
  KEEL_RETURN_IF_ERROR(AsText(prompt).status());
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer());
  const std::optional<TokenId> end_token =
      tokenizer->end_token() ? tokenizer->end_token() : rules_.fallback_end_token;
  if (!end_token) {
    return InputError(
        "a response must end in an end token, but there is no eos_token in the ",
        "tokenizer's tokenizer_config.json and no eos_token_id in the model's config");
  }

  OwnedExample encoded;
  const TokenSpan leading = tokenizer->leading_tokens();
  KEEL_ASSIGN_OR_RETURN(encoded.prompt, Tokenize(prompt, *tokenizer));
  StripLeadingTokens(leading, encoded.prompt);
  const bool responses_open_the_text = encoded.prompt.empty();
  encoded.prompt.insert(encoded.prompt.begin(), leading.begin(), leading.end());
  KEEL_RETURN_IF_ERROR(CheckVocabulary(encoded.prompt, prompt, rules_.vocabulary_size));

  for (const Field& field : responses) {
    KEEL_ASSIGN_OR_RETURN(Tokens response, Tokenize(field, *tokenizer));
    if (responses_open_the_text) StripLeadingTokens(leading, response);
    EndOnce(*end_token, *tokenizer, response);
    KEEL_RETURN_IF_ERROR(CheckVocabulary(response, field, rules_.vocabulary_size));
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
