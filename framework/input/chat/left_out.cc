#include "framework/input/chat/left_out.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/match.h>

#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

constexpr std::string_view kContextCut =
    "the chat template cuts or rewrites a turn that is not scored, such as an earlier answer's "
    "reasoning. It does the same when the model is served";

}  // namespace

void LeftOut::CheckVariables(const OrderedJson& variables) {
  for (const auto& [key, value] : variables.items()) {
    if (!Uses(key, value)) findings_.unused_keys.insert(key);
  }
}

absl::Status LeftOut::CheckTurn(const Conversation& conversation, size_t index,
                                const Transcript& transcript) {
  const Turn& turn = conversation.turns[index];
  for (const auto& [key, value] : turn.extras.items()) {
    if (!Uses(key, value)) findings_.unused_keys.insert(MessageKey(key));
  }
  for (const OrderedJson& call : turn.calls) KEEL_RETURN_IF_ERROR(CheckCall(call));
  // Transcript::Serve has made sure of a scored turn's content and reasoning.
  if (conversation.IsScored(index)) return absl::OkStatus();
  const bool shows_content = ShowsAllTextIn(turn.content);
  if (!shows_content && !transcript.ShowsContentOf(index)) {
    return InputError("the chat template leaves out its content");
  }
  if (!shows_content || !Shows(turn.reasoning)) findings_.remarks.insert(kContextCut);
  return absl::OkStatus();
}

absl::Status LeftOut::CheckCall(const OrderedJson& call) {
  for (const auto& [key, value] : call.items()) {
    if (key == "function" && value.is_object()) {
      KEEL_RETURN_IF_ERROR(CheckCall(value));
      continue;
    }
    OrderedJson given = value;
    if (key == "arguments" && value.is_string()) {
      given = ParseOrderedJson(value.get_ref<const std::string&>()).value_or(value);
    }
    if (key == "type" || ShowsAllTextIn(given)) continue;
    if (key == "name") return InputError("the chat template leaves out its tool calls");
    findings_.unused_keys.insert(MessageKey("tool_calls[]." + key));
  }
  return absl::OkStatus();
}

// A template may trim a text, or print it as JSON.
bool LeftOut::Shows(std::string_view text) const {
  text = WithoutTrailingSpace(WithoutLeadingSpace(text));
  const auto is_in_a_text = [&](std::string_view part) {
    return std::ranges::any_of(texts_ | std::views::reverse, [&](std::string_view whole) {
      return absl::StrContains(whole, part);
    });
  };
  if (is_in_a_text(text)) return true;
  const std::string quoted = OrderedJson(text).dump();
  return is_in_a_text(std::string_view(quoted).substr(1, quoted.size() - 2));
}

// A schema's "type" is left aside, because templates translate it into their own notation.
bool LeftOut::ShowsAllTextIn(const OrderedJson& value) const {
  if (value.is_string()) return Shows(value.get_ref<const std::string&>());
  if (!value.is_structured()) return true;
  for (const auto& [key, item] : value.items()) {
    if (!(key == "type" && item.is_string()) && !ShowsAllTextIn(item)) return false;
  }
  return true;
}

bool LeftOut::Uses(const std::string& key, const OrderedJson& value) const {
  return value.is_null() || (template_.Mentions(key) && ShowsAllTextIn(value));
}

}  // namespace keel
