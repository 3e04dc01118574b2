#include "framework/input/data/dialects/messages.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "framework/core/base/text.h"
#include "framework/input/data/dialects/content.h"
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

constexpr std::string_view kEachMessageNeedsOne = "each message needs one";

absl::StatusOr<std::string_view> ReadRole(const Fields& message) {
  KEEL_ASSIGN_OR_RETURN(
      const Field field,
      message.Get(FirstKeyOf(message, Meaning::kRole).value_or("role"), kEachMessageNeedsOne));
  KEEL_ASSIGN_OR_RETURN(const std::string_view name, AsText(field));
  for (const Dialect& dialect : Dialects()) {
    for (const auto& [spelling, role] : dialect.roles) {
      if (absl::EqualsIgnoreCase(name, spelling)) return role;
    }
  }
  return InputError("the role ", Quoted(name), " is none of system, user, assistant and tool");
}

// Only the assistant's turns are scored, so a weight above 0 on any other is reported as unread.
absl::Status ReadWeight(const Fields& message, bool by_assistant, Turn& turn) {
  for (const std::string_view key : KeysOf(message, Meaning::kPartialWeights)) {
    KEEL_ASSIGN_OR_RETURN(const Field field, message.Get(key, ""));
    if (field.value.empty()) continue;
    return InputError(field.name, " is not supported: a turn is scored whole or not at all. ",
                      R"(A row of "segments" can score any part of a text)");
  }
  for (const std::string_view key : KeysOf(message, Meaning::kWeight)) {
    KEEL_ASSIGN_OR_RETURN(const Field field, message.Get(key, ""));
    const Json& value = field.value;
    const double weight = value.is_boolean()  ? static_cast<double>(value.get<bool>())
                          : value.is_number() ? value.get<double>()
                                              : -1;
    if (!std::isfinite(weight) || weight < 0) {
      return InputError(field.name, " must be true, false or a number from 0 up, but is ",
                        Describe(value));
    }
    if (by_assistant) {
      turn.weight *= weight;
    } else if (weight > 0) {
      message.MarkUnread(key);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadReasoning(const Fields& message, Turn& turn) {
  for (const std::string_view key : KeysOf(message, Meaning::kReasoning)) {
    KEEL_ASSIGN_OR_RETURN(const Field field, message.Get(key, ""));
    if (field.value.is_string() && turn.reasoning.empty()) field.value.get_to(turn.reasoning);
    if (field.value != turn.reasoning) message.MarkUnread(key);
  }
  return absl::OkStatus();
}

absl::StatusOr<Turn> ReadMessage(const Fields& message) {
  KEEL_RETURN_IF_ERROR(RefuseMedia(message));
  Turn turn;
  KEEL_ASSIGN_OR_RETURN(turn.role, ReadRole(message));
  KEEL_RETURN_IF_ERROR(
      ReadWeight(message, turn.is_assistant() || turn.role == kToolCallRole, turn));
  KEEL_RETURN_IF_ERROR(ReadReasoning(message, turn));
  for (const Dialect& dialect : Dialects()) {
    if (dialect.read_message != nullptr) KEEL_RETURN_IF_ERROR(dialect.read_message(message, turn));
  }
  const std::optional<std::string_view> key = FirstKeyOf(message, Meaning::kContent);
  if (key || (turn.calls.empty() && turn.reasoning.empty())) {
    KEEL_ASSIGN_OR_RETURN(const Field content,
                          message.Get(key.value_or("content"), kEachMessageNeedsOne));
    KEEL_RETURN_IF_ERROR(ReadContent(message, content, turn));
  }
  for (const Field& other : message.Unread()) {
    // A template would take these for the values that were read above.
    const bool is_reserved =
        other.name == "reasoning_content" || other.name == "thinking" || other.name == "reasoning";
    KEEL_ASSIGN_OR_RETURN(turn.extras[is_reserved ? other.name + " (differs)" : other.name],
                          message.InOrder(other));
  }
  return turn;
}

// Calls that are messages of their own join the assistant's turn before them, if there is one.
absl::Status AppendTurn(Turn turn, std::vector<Turn>& turns) {
  if (turn.role == kToolCallRole) {
    turn.role = "assistant";
    const bool joins = !turns.empty() && turns.back().is_assistant() && turn.text().empty() &&
                       turn.reasoning.empty();
    if (joins && turns.back().weight != turn.weight) {
      return InputError("the call has another weight than the message before it, and the two ",
                        "are one turn of the assistant");
    }
    if (joins) {
      std::ranges::move(turn.calls, std::back_inserter(turns.back().calls));
      turns.back().extras.update(turn.extras);
      return absl::OkStatus();
    }
  }
  turns.push_back(std::move(turn));
  return absl::OkStatus();
}

absl::Status AddMessage(const Fields& row, const Field& field, std::vector<Turn>& turns) {
  if (!field.value.is_object()) {
    return InputError(field.name, " must be a message with a role and content, but is ",
                      Describe(field.value));
  }
  const auto add = [&]() -> absl::Status {
    KEEL_ASSIGN_OR_RETURN(Turn turn, ReadMessage(row.Inside(field.value, "message")));
    return AppendTurn(std::move(turn), turns);
  };
  return WithContext(add(), field.name);
}

}  // namespace

absl::StatusOr<std::vector<Turn>> ReadTurns(const Fields& row, const Field& field,
                                            std::string_view role) {
  std::vector<Turn> turns;
  if (field.value.is_object()) {
    KEEL_RETURN_IF_ERROR(AddMessage(row, field, turns));
  } else if (!field.value.is_array()) {
    KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
    turns.push_back({.role = std::string(role), .content = text});
  } else if (std::ssize(field.value) > kMostMessages) {
    return InputError(field.name, " has more than ", Counted(kMostMessages, "message"));
  } else {
    for (size_t i = 0; i < field.value.size(); ++i) {
      KEEL_RETURN_IF_ERROR(AddMessage(row, Item(field, i), turns));
    }
  }
  return turns;
}

bool SpellsMessages(const Json& value) {
  if (!value.is_string()) return false;
  const std::string_view text = value.get_ref<const std::string&>();
  const size_t first_key = text.find_first_not_of("[{\"' \t\r\n");
  if (first_key == std::string_view::npos) return false;
  const std::string_view opening = text.substr(0, first_key);
  if (!opening.starts_with('[') || !absl::StrContains(opening, '{')) return false;
  // Single quotes too, so that a list that Python printed is refused and not taken for text.
  const auto has_key = [&](const char* key) {
    return absl::StrContainsIgnoreCase(text, absl::StrCat("\"", key, "\":")) ||
           absl::StrContainsIgnoreCase(text, absl::StrCat("'", key, "':"));
  };
  return (has_key("role") && has_key("content")) || (has_key("from") && has_key("value"));
}

absl::Status RefuseMedia(const Fields& fields) {
  for (const std::string_view key : KeysOf(fields, Meaning::kMedia)) {
    const Json* value = fields.Peek(key);
    if (value != nullptr && HoldsNothing(*value)) continue;
    return InputError(Quoted(key), " holds an image or other media, and Keel trains only on text. ",
                      "Remove the key if the text makes sense without it");
  }
  return absl::OkStatus();
}

}  // namespace keel
