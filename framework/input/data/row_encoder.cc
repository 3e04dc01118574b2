#include "framework/input/data/row_encoder.h"

#include <optional>

#include "framework/input/chat/chat_encoder.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/rows/conversations.h"
#include "framework/input/data/rows/messages.h"
#include "framework/input/data/rows/numbers.h"
#include "framework/input/data/rows/plain_text.h"
#include "framework/input/data/rows/shape.h"

namespace keel {
namespace {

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

const Field& FirstOf(const RowParts& parts) {
  return parts.prompt ? *parts.prompt : parts.responses[0];
}

absl::Status CheckTokens(const OwnedExample& example, const RowParts& parts,
                         int64_t vocabulary_size) {
  KEEL_RETURN_IF_ERROR(CheckVocabulary(example.prompt, FirstOf(parts), vocabulary_size));
  for (size_t i = 0; i < parts.responses.size(); ++i) {
    const Field& field = parts.responses[i];
    const size_t length = example.responses[i].size();
    KEEL_RETURN_IF_ERROR(CheckVocabulary(example.responses[i], field, vocabulary_size));
    if (parts.is_document || length > (example.prompt.empty() ? 1 : 0)) continue;
    return InputError(
        field.name, " has no token to score: ",
        length == 0 ? "it is empty" : "the prompt is empty, so nothing predicts its only token");
  }
  return absl::OkStatus();
}

absl::StatusOr<OwnedExample> FromIds(const RowParts& parts, int64_t vocabulary_size) {
  OwnedExample example;
  if (parts.prompt) {
    KEEL_ASSIGN_OR_RETURN(example.prompt, AsIds(*parts.prompt, vocabulary_size));
  }
  for (const Field& field : parts.responses) {
    KEEL_ASSIGN_OR_RETURN(example.responses.emplace_back(), AsIds(field, vocabulary_size));
  }
  return example;
}

}  // namespace

RowEncoder::RowEncoder(RowSettings settings, RowRules rules)
    : settings_(std::move(settings)), rules_(std::move(rules)) {}

RowEncoder::~RowEncoder() = default;

absl::StatusOr<OwnedExample> RowEncoder::Encode(const Row& row) const {
  const Fields fields(row);
  // Find the keys first, so that a misspelt `_ids` key is not reported as a missing tokenizer.
  KEEL_ASSIGN_OR_RETURN(const RowParts parts, FindParts(fields, settings_, rules_.responses));
  KEEL_ASSIGN_OR_RETURN(OwnedExample example, Tokenize(fields, parts));
  example.is_document = parts.is_document;
  KEEL_RETURN_IF_ERROR(CheckTokens(example, parts, rules_.vocabulary_size));
  for (const NumberColumn& column : rules_.numbers) {
    KEEL_ASSIGN_OR_RETURN(example.numbers.emplace_back(),
                          NumbersOf(fields, column, example, IsSingleResponse(rules_.responses)));
  }
  return example;
}

absl::StatusOr<OwnedExample> RowEncoder::Tokenize(const Fields& row, const RowParts& parts) const {
  if (parts.form == RowParts::Form::kIds) return FromIds(parts, rules_.vocabulary_size);
  return parts.form == RowParts::Form::kChat ? FromChat(row, parts) : FromText(parts);
}

absl::StatusOr<OwnedExample> RowEncoder::FromText(const RowParts& parts) const {
  KEEL_RETURN_IF_ERROR(AsText(FirstOf(parts)).status());
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer(FirstOf(parts)));
  const std::optional<TokenId> end_token =
      tokenizer->end_token() ? tokenizer->end_token() : rules_.fallback_end_token;
  if (!end_token) {
    return InputError(
        "a response must end in an end token, but there is no eos_token in the ",
        "tokenizer's tokenizer_config.json and no eos_token_id in the model's config");
  }
  return EncodePlainText(parts, *tokenizer, *end_token);
}

absl::StatusOr<OwnedExample> RowEncoder::FromChat(const Fields& row, const RowParts& parts) const {
  const bool is_pair = rules_.responses.size() == 2;
  KEEL_ASSIGN_OR_RETURN(const auto conversations, ConversationsOf(parts, is_pair));
  KEEL_ASSIGN_OR_RETURN(const ChatTemplate::Value variables, TemplateVariables(row));
  KEEL_ASSIGN_OR_RETURN(const ChatEncoder* chat, SharedChatEncoder(FirstOf(parts)));
  std::vector<MaskedTokens> sequences;
  for (size_t i = 0; i < conversations.size(); ++i) {
    absl::StatusOr<MaskedTokens> tokens = chat->Encode(conversations[i], variables);
    if (!tokens.ok()) return WithContext(tokens.status(), parts.responses[i].name);
    sequences.push_back(*std::move(tokens));
  }
  return ExampleOf(sequences);
}

absl::StatusOr<const Tokenizer*> RowEncoder::SharedTokenizer(const Field& text) const {
  std::call_once(tokenizer_requested_, [&] { tokenizer_ = rules_.tokenizer(); });
  if (!tokenizer_.ok()) {
    return WithContext(tokenizer_.status(), text.name + " is text and needs a tokenizer");
  }
  KEEL_CHECK(*tokenizer_ != nullptr);
  return tokenizer_;
}

absl::StatusOr<const ChatEncoder*> RowEncoder::SharedChatEncoder(const Field& turns) const {
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer(turns));
  std::call_once(chat_requested_,
                 [&] { chat_ = ChatEncoder::Load(rules_.tokenizer_folder, *tokenizer); });
  if (!chat_.ok()) {
    return WithContext(chat_.status(), turns.name + " is chat and needs a chat template");
  }
  return chat_->get();
}

}  // namespace keel
