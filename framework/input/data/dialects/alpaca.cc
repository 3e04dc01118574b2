#include "framework/input/data/dialects/alpaca.h"

#include <algorithm>

#include "framework/input/data/dialects/dialect.h"
#include "framework/input/data/dialects/messages.h"

namespace keel {
namespace {

bool IsExchange(const Json& item) {
  return item.is_array() && item.size() == 2 && item[0].is_string() && item[1].is_string();
}

// A history is a list of [question, answer], or a list of messages.
absl::StatusOr<std::vector<Turn>> TurnsOfHistory(const Fields& row) {
  KEEL_ASSIGN_OR_RETURN(const Field field, row.Structured("history"));
  if (!field.value.is_array()) return InputError("it is no list");
  if (!std::ranges::all_of(field.value, IsExchange)) return ReadTurns(row, field, "user");
  std::vector<Turn> turns;
  for (const Json& exchange : field.value) {
    turns.push_back({.role = "user", .content = exchange[0]});
    turns.push_back({.role = "assistant", .content = exchange[1]});
  }
  return turns;
}

absl::Status ReadHistory(const Fields& row, RowContext& context) {
  if (!row.HasData("history")) return absl::OkStatus();
  absl::StatusOr<std::vector<Turn>> turns = TurnsOfHistory(row);
  if (turns.ok()) {
    context.history = *std::move(turns);
  } else {
    row.MarkUnread("history");  // Other data sets use this key for something else.
  }
  return absl::OkStatus();
}

}  // namespace

Dialect AlpacaDialect() { return {.read_context = ReadHistory}; }

absl::StatusOr<std::string> ReadInstruction(const Fields& row) {
  std::string prompt;
  // Dolly calls the input "context".
  for (const std::string_view key : {kInstructionKey, {"input"}, {"context"}}) {
    const Json* value = row.Peek(key);
    if (!row.Has(key) || (key == "context" && value != nullptr && !value->is_string())) continue;
    KEEL_ASSIGN_OR_RETURN(const Field field, row.Get(key, "Alpaca's prompt"));
    KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
    if (!text.empty()) absl::StrAppend(&prompt, prompt.empty() ? "" : "\n\n", text);
  }
  return prompt;
}

absl::StatusOr<std::string> ReadSystemText(const Fields& row) {
  for (const std::string_view key : {"system", "system_prompt"}) {
    const Json* value = row.Peek(key);
    if (!row.Has(key) || (value != nullptr && (!value->is_string() || HoldsNothing(*value))))
      continue;
    KEEL_ASSIGN_OR_RETURN(const Field field, row.Get(key, "the system text"));
    return field.value.get<std::string>();
  }
  return "";
}

}  // namespace keel
