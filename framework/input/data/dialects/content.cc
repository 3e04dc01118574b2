#include "framework/input/data/dialects/content.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "framework/core/base/text.h"
#include "framework/input/chat/reasoning.h"
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool IsTextType(std::string_view type) {
  return IsOneOf(type, {"text", "input_text", "output_text"});
}

absl::Status AddCalls(const Fields& message, const Field& field, Turn& turn) {
  KEEL_ASSIGN_OR_RETURN(const auto calls, AsObjects(message, field));
  for (const OrderedJson& call : calls) turn.calls.push_back(AsFunction(call));
  return absl::OkStatus();
}

// LLaMA-Factory lets reasoning come before the JSON of the calls, and lets tags surround each call.
absl::Status ReadCallMessage(const Fields& message, const Field& content, Turn& turn) {
  if (!content.value.is_string()) return AddCalls(message, content, turn);
  std::string_view text = absl::StripLeadingAsciiWhitespace(*AsText(content));
  if (const auto split = SplitReasoning(text)) {
    turn.reasoning += split->reasoning;
    text = split->answer;
  }
  if (!text.starts_with("<tool_call>")) {
    return AddCalls(message, message.Keep(text, content.name), turn);
  }
  for (std::string_view call : absl::StrSplit(text, "</tool_call>")) {
    call = absl::StripPrefix(absl::StripAsciiWhitespace(call), "<tool_call>");
    KEEL_RETURN_IF_ERROR(AddCalls(message, message.Keep(call, content.name), turn));
  }
  return absl::OkStatus();
}

absl::Status ReadPart(const Fields& part, Turn& turn, std::string& text) {
  std::string_view type = "text";
  if (part.Has("type")) {
    KEEL_ASSIGN_OR_RETURN(const Field field, part.Get("type", ""));
    KEEL_ASSIGN_OR_RETURN(type, AsText(field));
  }
  const bool is_text = IsTextType(type);
  const bool is_reasoning = IsOneOf(type, {"reasoning", "reasoning_text", "thinking"});
  if (!is_text && !is_reasoning && type != kToolCallRole) {
    return InputError("its type is ", Quoted(type),
                      ", and only text, reasoning and tool calls can be trained on");
  }
  for (const std::string_view key : KeysOf(part, Meaning::kWeight)) {
    KEEL_ASSIGN_OR_RETURN(const Field weight, part.Get(key, ""));
    if (!turn.is_assistant() || weight.value == 1 || weight.value == true) continue;
    return InputError(weight.name, " is not supported on a part: a turn is scored whole or not at ",
                      R"(all. A row of "segments" can score any part of a text)");
  }

  std::string_view key = "text";
  for (const std::string_view other : {{"value"}, {"content"}, type}) {
    if (!part.Has(key) && part.Has(other)) key = other;
  }
  KEEL_ASSIGN_OR_RETURN(const Field field, part.Get(key, "each part needs one"));
  if (type == kToolCallRole) return AddCalls(part, field, turn);
  KEEL_ASSIGN_OR_RETURN(const std::string_view given, AsText(field));
  (is_reasoning ? turn.reasoning : text) += given;
  return absl::OkStatus();
}

bool IsListOfParts(const Json& value) {
  const auto is_part = [](const Json& item) {
    if (!item.is_object()) return false;
    const Json type = item.value("type", Json());
    if (type.is_string() && absl::StrContains(type.get<std::string>(), "image")) return true;
    return (type.is_null() || (type.is_string() && IsTextType(type.get<std::string>()))) &&
           item.value("text", type.is_null() ? Json() : item.value("value", Json())).is_string();
  };
  return value.is_array() && !value.empty() && std::ranges::all_of(value, is_part);
}

}  // namespace

absl::Status ReadContent(const Fields& message, const Field& content, Turn& turn) {
  if (turn.role == kToolCallRole) return ReadCallMessage(message, content, turn);
  if (IsOneOf(turn.role, {"tool", "ipython"}) && !content.value.is_binary() &&
      !IsListOfParts(content.value)) {
    KEEL_ASSIGN_OR_RETURN(turn.content, message.InOrder(content));
    return absl::OkStatus();
  }
  if (!content.value.is_array()) {
    KEEL_ASSIGN_OR_RETURN(turn.content, AsText(content));
    return absl::OkStatus();
  }
  std::string text;
  for (size_t i = 0; i < content.value.size(); ++i) {
    const Field item = Item(content, i);
    if (!item.value.is_object()) {
      KEEL_ASSIGN_OR_RETURN(const std::string_view given, AsText(item));
      text += given;
      continue;
    }
    const Fields part = message.Inside(item.value, "part");
    KEEL_RETURN_IF_ERROR(WithContext(ReadPart(part, turn, text), item.name));
    // No template looks for a key of this name, so each is reported as unread.
    for (const Field& other : part.Unread()) turn.extras["content[]." + other.name] = true;
  }
  turn.content = std::move(text);
  return absl::OkStatus();
}

}  // namespace keel
