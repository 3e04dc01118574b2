#include "framework/input/data/rows/conversations.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>

#include "framework/input/data/rows/messages.h"

namespace keel {
namespace {

using Value = ChatTemplate::Value;

bool IsSameTurn(const Value& a, const Value& b) {
  return RoleOf(a) == RoleOf(b) &&
         absl::StripAsciiWhitespace(ContentOf(a)) == absl::StripAsciiWhitespace(ContentOf(b));
}

// Where the prompt ends in a response that repeats it, perhaps after a system turn or a history.
std::optional<size_t> EndOfRepeat(const Value& prompt, const Value& response) {
  if (prompt.empty()) return 0;
  // A response that starts with the assistant's turn repeats nothing, whatever a later turn says.
  if (response.empty() || (IsAssistant(response[0]) && !IsAssistant(prompt[0])))
    return std::nullopt;
  const auto repeat =
      std::search(response.begin(), response.end(), prompt.begin(), prompt.end(), IsSameTurn);
  if (repeat == response.end()) return std::nullopt;
  return static_cast<size_t>(repeat - response.begin()) + prompt.size();
}

absl::StatusOr<Conversation> Join(const Value& prompt, const Field& field) {
  KEEL_ASSIGN_OR_RETURN(Value response, AsMessages(field, "assistant"));
  if (const std::optional<size_t> end = EndOfRepeat(prompt, response)) {
    return Conversation{std::move(response), *end};
  }
  if (!response.empty() && RoleOf(response[0]) == "system") {
    return InputError(field.name, " is a whole conversation, but the prompt is not in it");
  }
  if (!response.empty() && RoleOf(response[0]) == RoleOf(prompt.back())) {
    return InputError("the prompt ends with a turn of the ", RoleOf(prompt.back()), ", and ",
                      field.name, " starts with another");
  }
  response.insert(response.begin(), prompt.begin(), prompt.end());
  return Conversation{std::move(response), prompt.size()};
}

std::optional<size_t> LastScoredTurn(const Conversation& conversation) {
  for (size_t turn = conversation.messages.size(); turn-- > conversation.prompt_turns;) {
    if (IsAssistant(conversation.messages[turn])) return turn;
  }
  return std::nullopt;
}

absl::Status MoveSharedTurnsToPrompt(const RowParts& parts, std::vector<Conversation>& pair) {
  const Value& chosen = pair[0].messages;
  const Value& rejected = pair[1].messages;
  const std::string sides = absl::StrCat(parts.responses[0].name, " and ", parts.responses[1].name);
  if (!parts.prompt && chosen == rejected) {
    return InputError(sides, " are the same, and there is no prompt");
  }
  size_t shared =
      std::mismatch(chosen.begin(), chosen.end(), rejected.begin(), rejected.end()).first -
      chosen.begin();
  if (!parts.prompt && shared == 0 && !chosen.empty() && IsAssistant(chosen[0])) {
    return InputError(sides, " have no start in common to serve as their prompt; if the row has ",
                      "a prompt, set data.prompt_key");
  }
  if (chosen == rejected) shared = LastScoredTurn(pair[0]).value_or(0);
  for (Conversation& side : pair) side.prompt_turns = std::max(side.prompt_turns, shared);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Conversation>> ConversationsOf(const RowParts& parts, bool is_pair) {
  Value prompt = Value::array();
  if (parts.prompt) {
    KEEL_ASSIGN_OR_RETURN(prompt, AsMessages(*parts.prompt, "user"));
    if (prompt.empty()) return InputError(parts.prompt->name, " has no messages");
  }
  std::vector<Conversation> conversations;
  for (const Field& field : parts.responses) {
    KEEL_ASSIGN_OR_RETURN(Conversation conversation, Join(prompt, field));
    conversations.push_back(std::move(conversation));
  }
  if (is_pair) KEEL_RETURN_IF_ERROR(MoveSharedTurnsToPrompt(parts, conversations));
  for (size_t i = 0; i < conversations.size(); ++i) {
    if (LastScoredTurn(conversations[i])) continue;
    return InputError(parts.responses[i].name, " has no assistant turn to score",
                      is_pair ? " after the turns that both sides share" : "");
  }
  return conversations;
}

OwnedExample ExampleOf(const std::vector<MaskedTokens>& sequences) {
  const std::vector<TokenId>& first = sequences[0].ids;
  auto shared = std::ssize(first);
  for (const auto& [ids, scored] : sequences) {
    shared = std::min({shared, std::ranges::find(scored, 1) - scored.begin(),
                       std::ranges::mismatch(ids, first).in1 - ids.begin()});
  }
  OwnedExample example = {.prompt = {first.begin(), first.begin() + shared}};
  bool all_scored = true;
  for (const auto& [ids, scored] : sequences) {
    example.responses.emplace_back(ids.begin() + shared, ids.end());
    example.masks.emplace_back(scored.begin() + shared, scored.end());
    all_scored = all_scored && std::ranges::count(example.masks.back(), 0) == 0;
  }
  if (all_scored) example.masks.clear();
  return example;
}

}  // namespace keel
