#include "framework/input/chat/message_style.h"

#include <array>

#include <absl/strings/match.h>

#include "framework/input/chat/reasoning.h"
#include "framework/input/jinja/template.h"

namespace keel {
namespace {

// The text that a template's `tojson` gives.
std::string ToJsonText(const OrderedJson& value) {
  static const jinja::Template to_json = jinja::Template::Parse("{{ value | tojson }}").value();
  return to_json.Render(std::array{jinja::Variable{"value", &value}})
      .value_or(value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace));
}

bool NeedsReasoningApart(const ChatTemplate& chat_template) {
  const auto render = [&](const OrderedJson& answer) {
    const OrderedJson question = {{"role", "user"}, {"content", "q"}};
    return chat_template.Render(OrderedJson::array({question, answer}), false, nullptr)
        .value_or("");
  };
  const std::string inside = render({{"role", "assistant"}, {"content", "<think>x</think>r"}});
  const std::string apart =
      render({{"role", "assistant"}, {"content", "r"}, {"reasoning_content", "probe_reasoning"}});
  return inside.find(kReasoningEnd) != inside.rfind(kReasoningEnd) &&
         absl::StrContains(apart, "probe_reasoning");
}

}  // namespace

MessageStyle::MessageStyle(const ChatTemplate& chat_template)
    : needs_reasoning_apart_(NeedsReasoningApart(chat_template)) {
  constexpr std::string_view kId = "call00001";  // Mistral's templates insist on nine characters.
  const auto shows = [&](const OrderedJson& call, const OrderedJson& result,
                         std::string_view text) {
    OrderedJson messages = OrderedJson::array();
    messages.push_back({{"role", "user"}, {"content", "q"}});
    messages.push_back(
        {{"role", "assistant"}, {"content", ""}, {"tool_calls", OrderedJson::array({call})}});
    messages.push_back(
        {{"role", "tool"}, {"name", "f"}, {"tool_call_id", kId}, {"content", result}});
    return absl::StrContains(chat_template.Render(messages, true, nullptr).value_or(""), text);
  };
  const auto flat = [&](const OrderedJson& arguments) {
    return OrderedJson{{"id", kId}, {"name", "probe_name"}, {"arguments", arguments}};
  };
  const auto nested = [&](const OrderedJson& arguments) {
    return OrderedJson{{"id", kId},
                       {"type", "function"},
                       {"function", {{"name", "probe_name"}, {"arguments", arguments}}}};
  };

  const OrderedJson object = {{"probe_key", "probe_value"}};
  const std::string text = ToJsonText(object);
  // A template may write an object in a notation of its own, but none means to print Python's.
  const bool takes_object =
      shows(nested(object), "r", "probe_value") && !shows(nested(object), "r", "{'probe_key': ");
  takes_arguments_as_text_ = !takes_object && shows(nested(text), "r", text);
  const OrderedJson arguments = takes_arguments_as_text_ ? OrderedJson(text) : object;
  needs_function_key_ =
      shows(nested(arguments), "r", "probe_name") && !shows(flat(arguments), "r", "probe_name");
  const OrderedJson result = {{"k", "probe_result"}};
  takes_results_as_text_ = !shows(nested(arguments), result, "probe_result") ||
                           shows(nested(arguments), result, "{'k': ");
}

OrderedJson MessageStyle::MessageOf(const Turn& turn) const {
  OrderedJson message = {{"role", turn.role}, {"content", turn.content}};
  if (takes_results_as_text_ && !turn.content.is_string()) {
    message["content"] = ToJsonText(turn.content);
  }
  if (!turn.reasoning.empty()) message["reasoning_content"] = turn.reasoning;
  if (needs_reasoning_apart_ && turn.is_assistant() && turn.reasoning.empty()) {
    if (const auto split = SplitReasoning(turn.text())) {
      message["reasoning_content"] = split->reasoning;
      message["content"] = split->answer;
    }
  }
  for (const OrderedJson& call : turn.calls) message["tool_calls"].push_back(CallOf(call));
  message.update(turn.extras);
  return message;
}

OrderedJson MessageStyle::CallOf(OrderedJson call) const {
  if (needs_function_key_ && !call.contains("function")) {
    OrderedJson wrapped = {{"type", "function"}};
    if (call.contains("id")) wrapped["id"] = call["id"];
    call.erase("id");
    call.erase("type");
    wrapped["function"] = std::move(call);
    call = std::move(wrapped);
  }
  OrderedJson& function = call.contains("function") ? call["function"] : call;
  const auto arguments = function.find("arguments");
  if (arguments == function.end()) return call;
  if (takes_arguments_as_text_) {
    if (!arguments->is_string()) *arguments = ToJsonText(*arguments);
  } else if (arguments->is_string()) {
    // Arguments that are no JSON object, such as a program for a code interpreter, stay text.
    absl::StatusOr<OrderedJson> parsed = ParseOrderedJson(arguments->get_ref<const std::string&>());
    if (parsed.ok() && parsed->is_object()) *arguments = *std::move(parsed);
  }
  return call;
}

}  // namespace keel
