// OpenAI's chat format, with `tools` and `tool_calls`. Its preference pairs keep the prompt's
// messages and tools under `input`.
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::Status ReadToolCalls(const Fields& message, Turn& turn) {
  KEEL_ASSIGN_OR_RETURN(const auto calls, ReadObjects(message, "tool_calls"));
  turn.calls.insert(turn.calls.end(), calls.begin(), calls.end());
  return absl::OkStatus();
}

bool IsListOfNames(const Json& value) {
  return value.is_array() && !value.empty() && value.front().is_string() &&
         !Json::accept(value.front().get_ref<const std::string&>());
}

absl::Status ReadTools(const Fields& row, RowContext& context) {
  for (const std::string_view key : {"tools", "input.tools"}) {
    // A list of mere names goes to the template as it is.
    if (const Json* names = row.Peek(key); names != nullptr && IsListOfNames(*names)) {
      KEEL_ASSIGN_OR_RETURN(const Field field, row.Get(key, ""));
      context.variables["tools"] = field.value;
      break;
    }
    KEEL_ASSIGN_OR_RETURN(const auto tools, ReadObjects(row, key));
    if (tools.empty()) continue;
    context.variables["tools"] = tools;
    break;
  }
  return absl::OkStatus();
}

}  // namespace

Dialect OpenAiDialect() {
  return {.keys = {{Meaning::kPrompt, "input.messages"},
                   {Meaning::kChosen, "preferred_output"},
                   {Meaning::kRejected, "non_preferred_output"},
                   {Meaning::kWeight, "weight"},
                   {Meaning::kMedia, "image_url"}},
          .roles = {{"system", "system"},
                    {"developer", "developer"},
                    {"user", "user"},
                    {"assistant", "assistant"},
                    {"tool", "tool"}},
          .read_message = ReadToolCalls,
          .read_context = ReadTools};
}

}  // namespace keel
