#include "framework/input/data/rows/prompts.h"

#include "framework/input/data/dialects/messages.h"
#include "framework/input/data/rows/context.h"

namespace keel {

absl::StatusOr<Conversation> ConversationToAnswer(const Fields& row, const RowParts& parts,
                                                  const RowSettings& settings) {
  KEEL_CHECK(parts.prompt.has_value());
  std::vector<Conversation> one(1);
  std::vector<Turn>& turns = one[0].turns;
  KEEL_ASSIGN_OR_RETURN(turns, ReadTurns(row, *parts.prompt, "user"));
  while (parts.prompt_has_answer && !turns.empty() && turns.back().is_assistant()) turns.pop_back();
  if (turns.empty()) return InputError(parts.prompt->name, " has no message to answer");
  if (turns.back().is_assistant()) {
    return InputError(parts.prompt->name, " ends with a turn of the assistant, and Keel samples ",
                      "only whole turns. If that turn is the answer, name the column as ",
                      "data.messages_key");
  }
  one[0].prompt_turns = turns.size();
  KEEL_RETURN_IF_ERROR(AddRowContext(row, settings, one));
  return std::move(one[0]);
}

Json AsMessages(const Conversation& conversation) {
  Json messages = Json::array();
  for (const Turn& turn : conversation.turns) {
    OrderedJson message = turn.extras;
    message["role"] = turn.role;
    message["content"] = turn.content;
    if (!turn.calls.empty()) message["tool_calls"] = turn.calls;
    messages.emplace_back(message);
  }
  return messages;
}

Json PromptBesideIds(const Fields& row, const RowSettings& settings) {
  const Json* prompt = row.Peek(settings.prompt.key);
  if (prompt == nullptr) return {};
  if (prompt->is_string()) return *prompt;
  const auto turns = ReadTurns(row, {*prompt, "the prompt"}, "user");
  return turns.ok() && !turns->empty() ? AsMessages({.turns = *turns}) : Json();
}

}  // namespace keel
