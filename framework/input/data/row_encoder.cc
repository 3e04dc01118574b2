#include "framework/input/data/row_encoder.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <absl/strings/ascii.h>

#include "framework/input/chat/chat_encoder.h"
#include "framework/input/data/dialects/messages.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/prompt_row.h"
#include "framework/input/data/rows/context.h"
#include "framework/input/data/rows/conversations.h"
#include "framework/input/data/rows/numbers.h"
#include "framework/input/data/rows/plain_text.h"
#include "framework/input/data/rows/prompts.h"
#include "framework/input/data/rows/shape.h"

namespace keel {
namespace {

constexpr std::string_view kPlainForChatModel =
    "the prompt and response are plain text, although the model has a chat template. Set "
    "data.as_chat = true to train it as it will be served";

absl::Status CheckVocabulary(TokenSpan tokens, const std::string& name, int64_t vocabulary_size) {
  for (const TokenId id : tokens) {
    if (id < 0 || id >= vocabulary_size) {
      return InputError(name, " gives the token id ", id,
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
  if (parts.form == RowParts::Form::kLabelled) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(CheckVocabulary(example.prompt, FirstOf(parts).name, vocabulary_size));
  for (size_t i = 0; i < parts.responses.size(); ++i) {
    const Field& field = parts.responses[i];
    const size_t length = example.responses[i].size();
    KEEL_RETURN_IF_ERROR(CheckVocabulary(example.responses[i], field.name, vocabulary_size));
    if (parts.is_document || example.is_pair_of_equals() ||
        length > (example.prompt.empty() ? 1 : 0))
      continue;
    return InputError(
        field.name, " has no token to score: ",
        length == 0 ? "it is empty" : "the prompt is empty, so nothing predicts its only token");
  }
  return absl::OkStatus();
}

// Records the special token that a scored piece ends in, perhaps before some white space.
void NoteEndToken(TokenSpan piece, const Tokenizer& tokenizer, RowFindings& findings) {
  for (const TokenId& id : piece | std::views::reverse) {
    if (absl::StripAsciiWhitespace(tokenizer.Decode({&id, 1})).empty()) continue;
    if (tokenizer.IsSpecial(id)) findings.end_tokens.insert(id);
    return;
  }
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

RowEncoder::RowEncoder(RowSettings settings, RowRules rules, int64_t max_length)
    : settings_(std::move(settings)), rules_(std::move(rules)), max_length_(max_length) {}

RowEncoder::~RowEncoder() = default;

absl::StatusOr<std::vector<OwnedExample>> RowEncoder::Encode(const Row& row,
                                                             RowFindings& findings) const {
  if (rules_.responses.empty()) return EncodePrompt(row, findings);
  const Fields fields(row);
  // Find the keys first, so that a misspelt `_ids` key is not reported as a missing tokenizer.
  KEEL_ASSIGN_OR_RETURN(const RowParts parts, FindParts(fields, settings_, rules_));
  if (!parts.is_document) KEEL_RETURN_IF_ERROR(RefuseMedia(fields));
  KEEL_ASSIGN_OR_RETURN(Examples examples, Tokenize(fields, parts, findings));
  for (OwnedExample& example : examples) {
    example.is_document = example.is_document || parts.is_document;
    example.is_pair = rules_.responses.size() == 2;
    KEEL_RETURN_IF_ERROR(CheckTokens(example, parts, rules_.vocabulary_size));
    // FromChat may have filled in the turns' weights already.
    example.numbers.resize(rules_.numbers.size());
    for (size_t i = 0; i < rules_.numbers.size(); ++i) {
      if (!example.numbers[i].lists.empty()) continue;
      KEEL_ASSIGN_OR_RETURN(example.numbers[i], NumbersOf(fields, rules_.numbers[i], example,
                                                          IsSingleResponse(rules_.responses)));
    }
  }
  if (!examples.empty()) {
    for (const Field& field : fields.Unread()) findings.unused_keys.insert(field.name);
  }
  return examples;
}

// Rewards may read any key of the row, so none is reported as unused.
absl::StatusOr<RowEncoder::Examples> RowEncoder::EncodePrompt(const Row& row,
                                                              RowFindings& findings) const {
  if (!row.repeated_keys.empty())
    return InputError("the key ", Quoted(row.repeated_keys.front()), " appears more than once");
  const Fields fields(row);
  KEEL_ASSIGN_OR_RETURN(const RowParts parts, FindPrompt(fields, settings_));
  KEEL_RETURN_IF_ERROR(RefuseMedia(fields));
  const Field& prompt = FirstOf(parts);
  PromptRow kept = {.columns = row.fields, .all_text = row.all_text};
  Examples examples(1);
  if (parts.form == RowParts::Form::kChat) {
    KEEL_ASSIGN_OR_RETURN(const Conversation turns, ConversationToAnswer(fields, parts, settings_));
    KEEL_ASSIGN_OR_RETURN(const ChatEncoder* chat, SharedChatEncoder(prompt.name));
    findings.used_tokenizer = true;
    KEEL_ASSIGN_OR_RETURN(examples[0].prompt, chat->EncodePrompt(turns, findings));
    kept.prompt = kept.tokenized = AsMessages(turns);
    kept.template_variables = turns.variables.dump();
  } else {
    KEEL_ASSIGN_OR_RETURN(examples, Tokenize(fields, parts, findings));
  }
  if (parts.form == RowParts::Form::kText) {
    KEEL_ASSIGN_OR_RETURN(const std::string context, PlainContext(fields));
    kept.tokenized = context + prompt.value.get<std::string>();
  }
  if (prompt.value.is_string()) kept.prompt = prompt.value;
  if (parts.form == RowParts::Form::kIds) kept.prompt = PromptBesideIds(fields, settings_);
  if (examples[0].prompt.empty())
    return InputError(prompt.name, " is empty, so nothing predicts a response's first token");
  KEEL_RETURN_IF_ERROR(CheckVocabulary(examples[0].prompt, prompt.name, rules_.vocabulary_size));
  examples[0].row = kept.Serialize();
  return examples;
}

absl::StatusOr<RowEncoder::Examples> RowEncoder::Tokenize(const Fields& row, const RowParts& parts,
                                                          RowFindings& findings) const {
  findings.used_tokenizer =
      parts.form == RowParts::Form::kChat || parts.form == RowParts::Form::kText;
  if (parts.form == RowParts::Form::kChat) return FromChat(row, parts, findings);
  if (parts.form == RowParts::Form::kText) return FromText(row, parts, findings);
  if (parts.form == RowParts::Form::kLabelled) return FromLabelled(parts.labelled, findings);
  Examples examples(1);
  KEEL_ASSIGN_OR_RETURN(examples[0], FromIds(parts, rules_.vocabulary_size));
  return examples;
}

absl::StatusOr<RowEncoder::Examples> RowEncoder::FromText(const Fields& row, const RowParts& parts,
                                                          RowFindings& findings) const {
  const Field& first = FirstOf(parts);
  KEEL_RETURN_IF_ERROR(AsText(first).status());
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer(first.name));
  const std::optional<TokenId> end_token =
      tokenizer->end_token() ? tokenizer->end_token() : rules_.fallback_end_token;
  if (!end_token) {
    return InputError(
        "a response must end in an end token, but there is no eos_token in the ",
        "tokenizer's tokenizer_config.json and no eos_token_id in the model's config");
  }
  findings.end_tokens.insert(*end_token);
  std::string context;
  if (!parts.is_document) {
    KEEL_ASSIGN_OR_RETURN(context, PlainContext(row));
    if (HasChatTemplate()) findings.remarks.insert(kPlainForChatModel);
  }
  const bool needs_all = parts.is_document || HasTokenNumbers(row);
  Examples examples(1);
  KEEL_ASSIGN_OR_RETURN(examples[0],
                        EncodePlainText(parts, context, *tokenizer, *end_token,
                                        needs_all ? Tokenizer::kAllTokens : max_length_));
  return examples;
}

absl::StatusOr<RowEncoder::Examples> RowEncoder::FromChat(const Fields& row, const RowParts& parts,
                                                          RowFindings& findings) const {
  KEEL_ASSIGN_OR_RETURN(auto conversations,
                        ConversationsOf(row, parts, /*is_pair=*/rules_.responses.size() == 2));
  KEEL_RETURN_IF_ERROR(AddRowContext(row, settings_, conversations));
  KEEL_ASSIGN_OR_RETURN(const ChatEncoder* chat, SharedChatEncoder(FirstOf(parts).name));
  const bool single = IsSingleResponse(rules_.responses);
  const bool has_token_numbers = HasTokenNumbers(row);
  const ChatEncoder::Limits limits = {
      .one_sequence = !single || has_token_numbers,
      .tokens = has_token_numbers ? Tokenizer::kAllTokens : max_length_};
  std::vector<MaskedTokens> sequences;
  for (size_t i = 0; i < conversations.size(); ++i) {
    if (conversations[i].CountThroughLastScored() == 0) {
      if (single) return Examples();
      return InputError(parts.responses[i].name, " marks every turn as not to be scored");
    }
    absl::StatusOr<std::vector<MaskedTokens>> some =
        chat->Encode(conversations[i], limits, findings);
    if (!some.ok()) return WithContext(some.status(), parts.responses[i].name);
    std::ranges::move(*some, std::back_inserter(sequences));
  }

  Examples examples;
  const size_t count = single ? 1 : sequences.size();
  for (size_t first = 0; first < sequences.size(); first += count) {
    const auto own = std::span(sequences).subspan(first, count);
    OwnedExample& example = examples.emplace_back(ExampleOf(own));
    KEEL_ASSIGN_OR_RETURN(example.numbers, TurnWeights(row, rules_.numbers, own));
  }
  return examples;
}

absl::StatusOr<RowEncoder::Examples> RowEncoder::FromLabelled(const LabelledSequence& sequence,
                                                              RowFindings& findings) const {
  MaskedTokens tokens;
  for (const LabelledSequence::Piece& piece : sequence.pieces) {
    std::vector<TokenId> ids = piece.ids;
    if (!piece.text.empty()) {
      KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer(sequence.name));
      findings.used_tokenizer = true;
      KEEL_ASSIGN_OR_RETURN(ids, tokenizer->EncodeAfter(tokens.ids, piece.text));
      KEEL_RETURN_IF_ERROR(CheckVocabulary(ids, sequence.name, rules_.vocabulary_size));
    }
    tokens.ids.insert(tokens.ids.end(), ids.begin(), ids.end());
    tokens.scored.resize(tokens.ids.size(), piece.scored ? 1 : 0);
    // Rows of ids need no tokenizer. Without one, their end tokens stay unknown.
    const Tokenizer* known =
        piece.scored ? SharedTokenizer(sequence.name).value_or(nullptr) : nullptr;
    if (known != nullptr) NoteEndToken(ids, *known, findings);
  }
  const bool all_scored = std::ranges::count(tokens.scored, 0) == 0;
  while (!tokens.scored.empty() && tokens.scored.back() == 0) tokens.scored.pop_back();
  tokens.ids.resize(tokens.scored.size());
  if (tokens.ids.size() < 2) return Examples();  // Nothing predicts the first token.
  Examples examples = {ExampleOf({&tokens, 1})};
  examples[0].is_document = all_scored;
  return examples;
}

bool RowEncoder::HasTokenNumbers(const Fields& row) const {
  return std::ranges::any_of(rules_.numbers, [&](const NumberColumn& column) {
    const Json* value = row.Peek(column.key);
    return column.per == Per::kToken && value != nullptr && !value->is_number();
  });
}

bool RowEncoder::HasChatTemplate() const {
  std::call_once(template_sought_, [&] {
    has_chat_template_ =
        !rules_.chat_template.empty() || (!rules_.tokenizer_folder.empty() &&
                                          ChatTemplate::FindSources(rules_.tokenizer_folder).ok());
  });
  return has_chat_template_;
}

absl::StatusOr<const Tokenizer*> RowEncoder::SharedTokenizer(const std::string& name) const {
  std::call_once(tokenizer_requested_, [&] { tokenizer_ = rules_.tokenizer(); });
  if (!tokenizer_.ok()) {
    return WithContext(tokenizer_.status(), name + " is text and needs a tokenizer");
  }
  KEEL_CHECK(*tokenizer_ != nullptr);
  return tokenizer_;
}

absl::StatusOr<const ChatEncoder*> RowEncoder::SharedChatEncoder(const std::string& name) const {
  KEEL_ASSIGN_OR_RETURN(const Tokenizer* tokenizer, SharedTokenizer(name));
  std::call_once(chat_requested_, [&] {
    chat_ = [&]() -> absl::StatusOr<std::unique_ptr<ChatEncoder>> {
      if (rules_.tokenizer_folder.empty()) {
        return InputError("there is no tokenizer folder; set data.tokenizer");
      }
      KEEL_ASSIGN_OR_RETURN(auto chat_template,
                            ChatTemplate::Load(rules_.tokenizer_folder, rules_.chat_template));
      return std::make_unique<ChatEncoder>(std::move(chat_template), *tokenizer);
    }();
  });
  if (!chat_.ok()) return WithContext(chat_.status(), name + " is chat and needs a chat template");
  return chat_->get();
}

}  // namespace keel
