#include "framework/input/data/rows/context.h"

#include <algorithm>

#include "framework/input/data/dialects/alpaca.h"
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::Status ReadWithEachDialect(const Fields& fields, RowContext& context) {
  for (const Dialect& dialect : Dialects()) {
    if (dialect.read_context != nullptr)
      KEEL_RETURN_IF_ERROR(dialect.read_context(fields, context));
  }
  return absl::OkStatus();
}

bool IsSystemTurn(const Turn& turn) { return turn.role == "system" || turn.role == "developer"; }

}  // namespace

absl::Status AddRowContext(const Fields& row, const RowSettings& settings,
                           std::vector<Conversation>& conversations) {
  RowContext context;
  KEEL_RETURN_IF_ERROR(ReadWithEachDialect(row, context));
  KEEL_ASSIGN_OR_RETURN(std::string system, ReadSystemText(row));
  for (const std::string& key : {settings.prompt.key, settings.messages.key}) {
    const size_t dot = key.rfind('.');
    const Json* outer = dot == std::string::npos ? nullptr : row.PeekObject(key.substr(0, dot));
    if (outer == nullptr) continue;
    const Fields beside = row.Inside(*outer, "row");
    KEEL_RETURN_IF_ERROR(ReadWithEachDialect(beside, context));
    if (!system.empty()) continue;
    KEEL_ASSIGN_OR_RETURN(system, ReadSystemText(beside));
  }

  for (Conversation& conversation : conversations) {
    std::vector<Turn>& turns = conversation.turns;
    const size_t given = turns.size();
    // A conversation's own system turn wins over the row's.
    const bool has_own = !turns.empty() && IsSystemTurn(turns.front());
    turns.insert(turns.begin() + (has_own ? 1 : 0), context.history.begin(), context.history.end());
    if (!system.empty() && (turns.empty() || !IsSystemTurn(turns.front()))) {
      turns.insert(turns.begin(), {.role = "system", .content = system});
    } else if (!system.empty() && turns.front().text() != system) {
      row.MarkUnread("system");
      row.MarkUnread("system_prompt");
    }
    conversation.prompt_turns =
        std::max<size_t>(conversation.prompt_turns, has_own ? 1 : 0) + turns.size() - given;
    conversation.variables = context.variables;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> PlainContext(const Fields& row) {
  KEEL_ASSIGN_OR_RETURN(std::string text, ReadSystemText(row));
  if (!text.empty()) text += "\n\n";
  RowContext context;
  KEEL_RETURN_IF_ERROR(AlpacaDialect().read_context(row, context));
  for (const Turn& turn : context.history) {
    absl::StrAppend(&text, turn.text(), "\n\n");
    if (turn != Turn{.role = turn.role, .content = turn.text()}) row.MarkUnread("history");
  }
  return text;
}

}  // namespace keel
