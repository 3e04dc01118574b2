#include "framework/input/data/rows/messages.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

using Value = ChatTemplate::Value;

// A conversation is rendered again for each turn that is scored.
constexpr int64_t kMostMessages = 4096;

constexpr auto kRoles =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"system", "system"},
                                                                  {"developer", "developer"},
                                                                  {"user", "user"},
                                                                  {"human", "user"},
                                                                  {"assistant", "assistant"},
                                                                  {"gpt", "assistant"},
                                                                  {"chatgpt", "assistant"},
                                                                  {"model", "assistant"},
                                                                  {"bot", "assistant"},
                                                                  {"tool", "tool"},
                                                                  {"observation", "tool"},
                                                                  {"ipython", "ipython"}});

constexpr auto kRoleAndContentKeys =
    std::to_array<std::string_view>({"role", "from", "content", "value"});

// A row's objects do not keep the order of their keys, which a template prints. This is the order
// in which tools are usually written.
constexpr auto kFirstKeys = std::to_array<std::string_view>(
    {"type", "function", "name", "description", "parameters", "properties", "required"});

// Leaves out the members that are null.
Value ToValue(const Json& json) {
  if (!json.is_structured()) return json;
  Value value = json.is_array() ? Value::array() : Value::object();
  if (json.is_array()) {
    for (const Json& item : json) value.push_back(ToValue(item));
    return value;
  }
  // The keys are distinct, so none needs the linear search of an insertion.
  auto& members = value.get_ref<Value::object_t&>();
  members.reserve(json.size());
  const auto add = [&](const Json::const_iterator& member) {
    if (!member->is_null()) members.emplace_back(member.key(), ToValue(*member));
  };
  for (const std::string_view key : kFirstKeys) {
    if (const auto member = json.find(key); member != json.end()) add(member);
  }
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (std::ranges::count(kFirstKeys, member.key()) == 0) add(member);
  }
  return value;
}

absl::StatusOr<std::string_view> ReadRole(const Fields& message) {
  const bool sharegpt = !message.Has("role") && message.Has("from");
  KEEL_ASSIGN_OR_RETURN(const Field field,
                        message.Get(sharegpt ? "from" : "role", "each message needs one"));
  KEEL_ASSIGN_OR_RETURN(const std::string_view name, AsText(field));
  for (const auto& [spelling, role] : kRoles) {
    if (absl::EqualsIgnoreCase(name, spelling)) return role;
  }
  return InputError("the role ", Quoted(name), " is none of system, user, assistant and tool");
}

absl::StatusOr<std::string> ReadContent(const Fields& message, bool has_tool_calls) {
  const std::string_view key =
      !message.Has("content") && message.Has("value") ? "value" : "content";
  if (has_tool_calls && !message.Has(key)) return "";
  KEEL_ASSIGN_OR_RETURN(const Field field, message.Get(key, "each message needs one"));
  if (!field.value.is_array()) return absl::StatusOr<std::string>(AsText(field));
  std::string content;
  for (size_t i = 0; i < field.value.size(); ++i) {
    const auto text = field.value[i].find("text");
    if (text == field.value[i].end() || !text->is_string()) {
      return InputError(Item(field, i).name, " has no \"text\", and only text can be trained on");
    }
    content += text->get_ref<const std::string&>();
  }
  return content;
}

absl::StatusOr<Value> ReadMessage(const Json& object) {
  const Row row = {object};
  const Fields fields(row, "message");
  for (const char* key : {"weight", "train"}) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null() || *found == 1 || *found == true) continue;
    return InputError(Quoted(key), " is not supported: every assistant turn is scored");
  }
  Value message = ToValue(object);
  // Some writers fill in an empty list, which templates that test for the key take for a call.
  if (const auto calls = message.find("tool_calls"); calls != message.end() && calls->empty()) {
    message.erase(calls);
  }
  for (const std::string_view key : kRoleAndContentKeys) message.erase(std::string(key));
  KEEL_ASSIGN_OR_RETURN(message["role"], ReadRole(fields));
  KEEL_ASSIGN_OR_RETURN(message["content"], ReadContent(fields, message.contains("tool_calls")));
  return message;
}

absl::Status AddMessage(const Field& field, Value& messages) {
  if (!field.value.is_object()) {
    return InputError(field.name, " must be a message with a role and content, but is ",
                      Describe(field.value));
  }
  absl::StatusOr<Value> message = ReadMessage(field.value);
  if (!message.ok()) return WithContext(message.status(), field.name);
  messages.push_back(*std::move(message));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Value> AsMessages(const Field& field, std::string_view role) {
  Value messages = Value::array();
  if (field.value.is_object()) {
    KEEL_RETURN_IF_ERROR(AddMessage(field, messages));
  } else if (!field.value.is_array()) {
    KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
    messages.push_back({{"role", role}, {"content", text}});
  } else if (std::ssize(field.value) > kMostMessages) {
    return InputError(field.name, " has more than ", Counted(kMostMessages, "message"));
  } else {
    for (size_t i = 0; i < field.value.size(); ++i) {
      KEEL_RETURN_IF_ERROR(AddMessage(Item(field, i), messages));
    }
  }
  return messages;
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

absl::StatusOr<Value> TemplateVariables(const Fields& row) {
  Value variables = Value::object();
  if (row.HasData("chat_template_kwargs")) {
    KEEL_ASSIGN_OR_RETURN(const Field given, row.Data("chat_template_kwargs", "for the template"));
    if (!given.value.is_object())
      return InputError(given.name, " must be an object, but is ", Describe(given.value));
    variables = ToValue(given.value);
  }
  if (!row.HasData("tools")) return variables;
  KEEL_ASSIGN_OR_RETURN(const Field field, row.Get("tools", "for the chat template"));
  Value tools = ToValue(field.value);
  if (field.value.is_string()) {
    const auto& text = field.value.get_ref<const std::string&>();
    if (text.empty()) return variables;
    KEEL_RETURN_IF_ERROR(ParseText(field).status());
    tools = Value::parse(text);  // In the order in which it is written.
  }
  if (!tools.is_array()) {
    return InputError(field.name, " must be a list of tools, but is ", Describe(field.value));
  }
  if (!tools.empty()) variables["tools"] = std::move(tools);
  return variables;
}

}  // namespace keel
