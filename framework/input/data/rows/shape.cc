#include "framework/input/data/rows/shape.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/match.h>

#include "framework/core/base/text.h"
#include "framework/input/data/dialects/alpaca.h"
#include "framework/input/data/dialects/messages.h"

namespace keel {
namespace {

using Form = RowParts::Form;

std::string SetBy(const Column& column) { return "set by " + column.option; }

absl::Status AddResponses(const Field& field, const Column& column, RowParts& parts) {
  if (!column.is_list) {
    parts.responses.push_back(field);
  } else if (field.value.is_array() && !field.value.empty()) {
    for (size_t i = 0; i < field.value.size(); ++i) parts.responses.push_back(Item(field, i));
  } else {
    return InputError(field.name, " must be a list of responses, but is ",
                      field.value.is_array() ? "empty" : Describe(field.value));
  }
  return absl::OkStatus();
}

class ShapeFinder {
 public:
  ShapeFinder(const Fields& row, const RowSettings& settings, const RowRules& rules)
      : row_(row),
        settings_(settings),
        responses_(rules.responses),
        vocabulary_(rules.vocabulary_size) {}

  absl::StatusOr<RowParts> Find() const {
    if (!IsSingleResponse(responses_)) return OfSeveralResponses();
    const bool prompted = settings_.prompt.is_renamed() || responses_[0].is_renamed();
    const bool renamed = prompted || settings_.messages.is_renamed() || settings_.text.is_renamed();
    return renamed ? ByRenamedKeys(prompted) : ByDefaultKeys();
  }

  absl::StatusOr<RowParts> FindPrompt() const {
    const Column& prompt = settings_.prompt;
    const Column& messages = settings_.messages;
    if (HasRenamed(prompt)) return PromptAlone(Prompt());
    if (HasRenamed(messages)) return Unanswered(messages.key);
    if (row_.HasData(prompt.ids_key)) {
      KEEL_ASSIGN_OR_RETURN(const Field ids, row_.Data(prompt.ids_key, ""));
      return RowParts{.form = Form::kIds, .prompt = ids};
    }
    if (prompt.is_renamed()) return PromptAlone(Prompt());
    if (messages.is_renamed()) return Unanswered(messages.key);
    if (row_.Has(prompt.key) && row_.Has(KeyOf(responses_[0]))) return PromptAlone(Prompt());
    if (const auto key = ConversationKey()) return Unanswered(*key);
    if (row_.Has(prompt.key)) return PromptAlone(Prompt());
    if (row_.Has(kInstructionKey)) return PromptAlone(Instruction(AnswersAsChat()));
    if (row_.Has(KeyOf(prompt))) return PromptAlone(Prompt());
    const Json* chosen = row_.Peek(settings_.chosen.key);
    if (chosen != nullptr && chosen->is_array()) return Unanswered(settings_.chosen.key);
    return row_.Missing(prompt.key, "sampling needs a prompt; it is set by data.prompt_key");
  }

 private:
  // A prompt of plain text is a user's turn if the row's responses would have made it one.
  bool AnswersAsChat() const {
    const auto is_messages = [&](std::string_view key, bool is_list) {
      const Json* value = row_.Peek(key);
      if (value != nullptr && is_list)
        value = value->is_array() && !value->empty() ? &value->front() : nullptr;
      if (value == nullptr) return false;
      const Json& first = value->is_array() && !value->empty() ? value->front() : *value;
      return first.is_object() && (first.contains("role") || first.contains("from"));
    };
    return settings_.as_chat || is_messages(KeyOf(responses_[0]), false) ||
           is_messages(settings_.chosen.key, false) || is_messages(settings_.responses.key, true);
  }

  absl::StatusOr<RowParts> PromptAlone(const absl::StatusOr<Field>& prompt) const {
    KEEL_RETURN_IF_ERROR(prompt.status());
    const bool chat = prompt->value.is_structured() || AnswersAsChat();
    return RowParts{.form = chat ? Form::kChat : Form::kText, .prompt = *prompt};
  }

  absl::StatusOr<RowParts> Unanswered(std::string_view key) const {
    KEEL_ASSIGN_OR_RETURN(const Field messages, row_.Data(key, SetBy(settings_.messages)));
    return RowParts{.form = Form::kChat, .prompt = messages, .prompt_has_answer = true};
  }

  // Ids stay welcome: they are the same example, tokenised beforehand.
  absl::StatusOr<RowParts> ByRenamedKeys(bool prompted) const {
    if (HasRenamed(settings_.prompt) || HasRenamed(responses_[0])) return Prompted();
    if (HasRenamed(settings_.messages)) return Conversation(settings_.messages.key);
    if (HasRenamed(settings_.text)) return Document(Form::kText);
    if (HasIds()) return Ids();
    if (row_.HasData(settings_.text.ids_key)) return Document(Form::kIds);
    KEEL_ASSIGN_OR_RETURN(std::optional<RowParts> labelled, WithOwnMask());
    if (labelled) return *std::move(labelled);
    if (prompted) return Prompted();
    if (settings_.messages.is_renamed()) return Conversation(settings_.messages.key);
    return Document(Form::kText);
  }

  absl::StatusOr<RowParts> ByDefaultKeys() const {
    if (HasIds()) return Ids();
    if (row_.HasData(settings_.text.ids_key)) return Document(Form::kIds);
    const bool has_prompt = row_.Has(settings_.prompt.key);
    const bool has_response = row_.Has(KeyOf(responses_[0]));
    if (has_prompt && has_response) return Prompted();
    if (const auto key = ConversationKey()) return Conversation(*key);
    if (row_.Has(kInstructionKey) && row_.Has(kOutputKey)) return Alpaca(kOutputKey);
    if (row_.Has(kInstructionKey) && has_response) return Alpaca(KeyOf(responses_[0]));
    if (has_response && row_.Has(KeyOf(settings_.prompt))) return Prompted();
    // Beside a text, ids that say nothing about scoring may be those of another tokenizer.
    const Json* labels = row_.Peek("labels");
    if (!row_.Has(settings_.text.key) || (labels != nullptr && labels->is_array())) {
      KEEL_ASSIGN_OR_RETURN(std::optional<RowParts> labelled, WithOwnMask());
      if (labelled) return *std::move(labelled);
    }
    // Half of a prompted row is a mistake, and no document.
    if (has_prompt || has_response) return Prompted();
    if (row_.Has(settings_.text.key)) return Document(Form::kText);
    return row_.Missing(settings_.prompt.key,
                        "set by data.prompt_key; for conversations set data.messages_key, and for "
                        "documents data.text_key");
  }

  absl::StatusOr<RowParts> OfSeveralResponses() const {
    if (settings_.text.is_renamed()) {
      return InputError("data.text_key is set, but the loss takes several responses to a prompt");
    }
    const auto has_renamed = [&](const Column& column) { return HasRenamed(column); };
    const bool renamed = has_renamed(settings_.prompt) || has_renamed(settings_.messages) ||
                         std::ranges::any_of(responses_, has_renamed);
    if (!renamed && HasIds()) return Ids();

    RowParts parts;
    KEEL_RETURN_IF_ERROR(ReadResponses(parts));
    KEEL_ASSIGN_OR_RETURN(const std::optional<Field> prompt, PromptOfSeveral(parts));
    if (prompt) parts.prompt.emplace(*prompt);
    return WithForm(std::move(parts));
  }

  absl::StatusOr<std::optional<Field>> PromptOfSeveral(const RowParts& parts) const {
    const Column& prompt = settings_.prompt;
    const Column& messages = settings_.messages;
    if (messages.is_renamed() && !HasRenamed(prompt)) {
      return row_.Data(messages.key, SetBy(messages));
    }
    if (prompt.is_renamed() || row_.Has(prompt.key)) return Prompt();
    // Sides with several turns bring their own prompt.
    const bool is_pair = responses_.size() == 2;
    const Json& first = parts.responses[0].value;
    if (is_pair && first.is_array() && first.size() > 1) return std::nullopt;
    if (const auto key = ConversationKey()) return row_.Data(*key, SetBy(messages));
    if (row_.Has(kInstructionKey)) return Instruction(settings_.as_chat || first.is_structured());
    if (row_.Has(KeyOf(prompt))) return Prompt();
    // Sides that happen to start alike must not hide a prompt under another key.
    const bool hides_one = row_.Has("question") || row_.Has("input");
    if (is_pair && !hides_one) return std::nullopt;
    return row_.Missing(prompt.key, SetBy(prompt));
  }

  absl::StatusOr<RowParts> Ids() const {
    constexpr std::string_view kAdvice = "a row that gives one part as ids must give all as ids";
    KEEL_ASSIGN_OR_RETURN(const Field prompt, row_.Data(settings_.prompt.ids_key, kAdvice));
    RowParts parts = {.form = Form::kIds, .prompt = prompt};
    for (const Column& column : responses_) {
      KEEL_ASSIGN_OR_RETURN(const Field field, row_.Data(column.ids_key, kAdvice));
      KEEL_RETURN_IF_ERROR(AddResponses(field, column, parts));
    }
    return parts;
  }

  absl::StatusOr<RowParts> Prompted() const {
    KEEL_ASSIGN_OR_RETURN(const Field prompt, Prompt());
    RowParts parts = {.prompt = prompt};
    KEEL_RETURN_IF_ERROR(ReadResponses(parts));
    return WithForm(std::move(parts));
  }

  absl::StatusOr<RowParts> Conversation(std::string_view key) const {
    KEEL_ASSIGN_OR_RETURN(const Field messages, row_.Data(key, SetBy(settings_.messages)));
    if (!messages.value.is_array()) {
      return InputError(messages.name, " must be a list of messages, but is ",
                        Describe(messages.value));
    }
    const Json& all = messages.value;
    const auto is_by = [&](const Json& message, const Json& role) {
      return message.is_object() && message.value("role", message.value("from", Json())) == role;
    };
    const auto opens_with = [&](const Json& role) { return !all.empty() && is_by(all[0], role); };
    // A conversation that ends in a question has its answer beside it.
    if (!all.empty() && (is_by(all.back(), "user") || is_by(all.back(), "human")) &&
        row_.Has(KeyOf(responses_[0]))) {
      RowParts parts = {.form = Form::kChat, .prompt = messages};
      KEEL_RETURN_IF_ERROR(ReadResponses(parts));
      return parts;
    }
    if (row_.Has(settings_.prompt.key) && (opens_with("assistant") || opens_with("gpt"))) {
      return InputError(messages.name, " starts with the assistant, and ",
                        Quoted(settings_.prompt.key),
                        " would be left out; name the first as data.response_key");
    }
    return RowParts{.form = Form::kChat, .responses = {messages}};
  }

  absl::StatusOr<RowParts> Alpaca(std::string_view output_key) const {
    KEEL_ASSIGN_OR_RETURN(const Field prompt, Instruction(settings_.as_chat));
    KEEL_ASSIGN_OR_RETURN(const Field output, row_.Get(output_key, "Alpaca's response"));
    return WithForm({.prompt = prompt, .responses = {output}});
  }

  absl::StatusOr<RowParts> Document(Form form) const {
    const Column& text = settings_.text;
    KEEL_ASSIGN_OR_RETURN(const Field field, form == Form::kIds
                                                 ? row_.Data(text.ids_key, "a document's ids")
                                                 : row_.Get(text.key, SetBy(text)));
    return RowParts{.form = form, .responses = {field}, .is_document = true};
  }

  absl::StatusOr<std::optional<RowParts>> WithOwnMask() const {
    for (const Dialect& dialect : Dialects()) {
      if (dialect.read_labelled == nullptr) continue;
      KEEL_ASSIGN_OR_RETURN(auto sequence, dialect.read_labelled(row_, vocabulary_));
      if (sequence) return RowParts{.form = Form::kLabelled, .labelled = *std::move(sequence)};
    }
    return std::nullopt;
  }

  // An instruction brings its input with it, also when data.prompt_key names it.
  absl::StatusOr<Field> Prompt() const {
    const std::string_view key = KeyOf(settings_.prompt);
    KEEL_ASSIGN_OR_RETURN(Field field, TextOrMessages(key, settings_.prompt));
    const auto is_input = [](const Column& column) {
      return column.key == "input" || column.key == "context";
    };
    const Json* input = row_.Peek("input");
    if (!absl::EqualsIgnoreCase(key, kInstructionKey) || !field.value.is_string() ||
        std::ranges::any_of(responses_, is_input) || (input != nullptr && !input->is_string())) {
      return field;
    }
    return Instruction(/*as_it_is=*/true);
  }

  // Unless it is taken `as_it_is`, a blank line follows it, since no template sets the answer
  // apart.
  absl::StatusOr<Field> Instruction(bool as_it_is) const {
    KEEL_ASSIGN_OR_RETURN(const std::string prompt, ReadInstruction(row_));
    return row_.Keep(as_it_is ? prompt : prompt + "\n\n", Quoted(kInstructionKey));
  }

  absl::Status ReadResponses(RowParts& parts) const {
    for (const Column& column : responses_) {
      KEEL_ASSIGN_OR_RETURN(const Field field, column.is_list
                                                   ? row_.Data(column.key, SetBy(column))
                                                   : TextOrMessages(KeyOf(column), column));
      KEEL_RETURN_IF_ERROR(AddResponses(field, column, parts));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Field> TextOrMessages(std::string_view key, const Column& column) const {
    KEEL_ASSIGN_OR_RETURN(Field field, row_.Get(key, SetBy(column)));
    if (row_.all_text() && SpellsMessages(field.value)) return row_.Data(key, SetBy(column));
    return field;
  }

  RowParts WithForm(RowParts parts) const {
    const auto is_messages = [](const Field& field) { return field.value.is_structured(); };
    const bool chat = settings_.as_chat || (parts.prompt && is_messages(*parts.prompt)) ||
                      std::ranges::any_of(parts.responses, is_messages);
    parts.form = chat ? Form::kChat : Form::kText;
    return parts;
  }

  // Returns a column's own key, unless that is the default and the row has another dialect's.
  std::string_view KeyOf(const Column& column) const {
    if (column.is_renamed() || row_.Has(column.key)) return column.key;
    std::optional<std::string_view> other;
    if (column.key == "prompt") other = FirstKeyOf(row_, Meaning::kPrompt);
    if (column.key == "response") other = FirstKeyOf(row_, Meaning::kResponse);
    if (column.key == "rejected") other = FirstKeyOf(row_, Meaning::kRejected);
    // "messages" and "response" are a chosen answer only beside a rejected one.
    if (column.key == "chosen" && row_.Has(KeyOf(responses_.back()))) {
      other = FirstKeyOf(row_, Meaning::kChosen);
    }
    return other ? *other : column.key;
  }

  std::optional<std::string_view> ConversationKey() const {
    if (row_.HasData(settings_.messages.key)) return settings_.messages.key;
    for (const std::string_view key : KeysOf(row_, Meaning::kConversation)) {
      // Other data sets keep an id or a transcript under such a key.
      const Json* value = row_.Peek(key);
      if (value == nullptr || value->is_array() || SpellsMessages(*value)) return key;
    }
    return std::nullopt;
  }

  bool HasRenamed(const Column& column) const {
    return column.is_renamed() && row_.Has(column.key);
  }

  bool HasIds() const {
    const auto has_ids = [&](const Column& column) { return row_.HasData(column.ids_key); };
    return has_ids(settings_.prompt) || std::ranges::any_of(responses_, has_ids);
  }

  const Fields& row_;
  const RowSettings& settings_;
  const std::vector<Column>& responses_;
  int64_t vocabulary_;
};

}  // namespace

absl::StatusOr<RowParts> FindParts(const Fields& row, const RowSettings& settings,
                                   const RowRules& rules) {
  return ShapeFinder(row, settings, rules).Find();
}

absl::StatusOr<RowParts> FindPrompt(const Fields& row, const RowSettings& settings) {
  const RowRules rules = {.responses = {settings.response}};
  return ShapeFinder(row, settings, rules).FindPrompt();
}

}  // namespace keel
