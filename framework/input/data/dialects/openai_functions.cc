// OpenAI's older format: `functions` on the row, one `function_call` on a message, and a result
// whose role is "function".
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::Status ReadFunctionCall(const Fields& message, Turn& turn) {
  KEEL_ASSIGN_OR_RETURN(const auto calls, ReadObjects(message, "function_call"));
  for (const OrderedJson& call : calls) turn.calls.push_back(AsFunction(call));
  return absl::OkStatus();
}

absl::Status ReadFunctions(const Fields& row, RowContext& context) {
  // Other data sets use this key for something else.
  if (context.variables.contains("tools") || !row.HasData("functions")) return absl::OkStatus();
  const absl::StatusOr<std::vector<OrderedJson>> functions = ReadObjects(row, "functions");
  if (!functions.ok()) {
    row.MarkUnread("functions");
    return absl::OkStatus();
  }
  for (const OrderedJson& function : *functions) {
    context.variables["tools"].push_back(AsFunction(function));
  }
  return absl::OkStatus();
}

}  // namespace

Dialect OpenAiFunctionsDialect() {
  return {.roles = {{"function", "tool"}},
          .read_message = ReadFunctionCall,
          .read_context = ReadFunctions};
}

}  // namespace keel
