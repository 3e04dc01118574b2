#include "framework/input/chat/chat_template.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/input/jinja/template.h"

namespace keel {
namespace {

using Value = ChatTemplate::Value;
using SpecialTokens = std::map<std::string, Value>;
using Source = ChatTemplate::Source;

absl::StatusOr<Json> ReadIfPresent(const fs::path& path) {
  if (!path.has_parent_path() || !Exists(path)) return Json::object();
  return ReadJsonObject(path);
}

// The templates of a folder by name. Files replace all that the config has.
absl::StatusOr<std::map<std::string, Source>> SourcesInFolder(const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(const Json config, ReadIfPresent(folder / "tokenizer_config.json"));
  std::map<std::string, Source> sources;
  for (const auto& [name, file] : {std::pair{"default", "chat_template.jinja"},
                                   {"tool_use", "additional_chat_templates/tool_use.jinja"}}) {
    if (!Exists(folder / file)) continue;
    sources[name].origin = folder / file;
    KEEL_ASSIGN_OR_RETURN(sources[name].text, ReadTextFile(folder / file));
  }
  const Json entry = config.value("chat_template", Json());
  if (!sources.empty() || entry.is_null()) return sources;

  const std::string origin = (folder / "tokenizer_config.json").string() + ": chat_template";
  if (entry.is_string()) {
    sources["default"] = {origin, entry};
    return sources;
  }
  for (const Json& named : entry) {
    if (!entry.is_array() || !named.is_object() || !named.value("name", Json()).is_string() ||
        !named.value("template", Json()).is_string()) {
      return InputError(origin,
                        " must be a string, or a list of objects with a name and a template");
    }
    const std::string name = named["name"];
    sources[name] = {absl::StrCat(origin, " \"", name, "\""), named["template"]};
  }
  if (!sources.contains("default")) return InputError(origin, " has none named \"default\"");
  return sources;
}

// A token is a string, or an object with "content".
void AddSpecialTokens(const Json& settings, SpecialTokens& tokens) {
  for (const auto& [name, token] : settings.items()) {
    if (name == "extra_special_tokens" && token.is_object()) AddSpecialTokens(token, tokens);
    if (!name.ends_with("_token")) continue;
    const Json text = token.is_object() ? token.value("content", Json()) : token;
    if (text.is_string()) tokens[name] = text.get<std::string>();
    if (text.is_null()) tokens.erase(name);
  }
}

absl::StatusOr<SpecialTokens> FindSpecialTokens(const fs::path& folder, const Json& config) {
  SpecialTokens tokens;
  AddSpecialTokens(config, tokens);
  // transformers reads the map only beside a config of the older kind, and then prefers it.
  if (!config.contains("added_tokens_decoder")) {
    KEEL_ASSIGN_OR_RETURN(const Json map, ReadIfPresent(folder / "special_tokens_map.json"));
    AddSpecialTokens(map, tokens);
  }
  return tokens;
}

const Value* ReasoningOf(const Value& message) {
  for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
    const auto found = message.find(key);
    if (found != message.end() && !found->is_null()) return &*found;
  }
  return nullptr;
}

bool NeedsNormalizing(const Value& message) {
  return ReasoningOf(message) != nullptr ||
         std::any_of(message.begin(), message.end(), [](const Value& v) { return v.is_null(); });
}

// As transformers shows messages to a template: without null fields, and with reasoning under
// both of its common names.
Value Normalized(const Value& messages) {
  Value result = Value::array();
  for (const Value& message : messages) {
    Value& fields = result.emplace_back(Value::object());
    const Value* reasoning = ReasoningOf(message);
    if (reasoning != nullptr) fields["thinking"] = *reasoning;
    for (const auto& [key, value] : message.items()) {
      if (!value.is_null()) fields[key] = value;
    }
    if (reasoning != nullptr) fields["reasoning_content"] = *reasoning;
  }
  return result;
}

}  // namespace

// A template that cannot be parsed keeps its error until it is needed.
struct ParsedTemplate {
  explicit ParsedTemplate(const Source& source)
      : origin(source.origin),
        jinja_text(source.text),
        program(jinja::Template::Parse(source.text)) {}

  absl::StatusOr<std::string> Render(std::span<const jinja::Variable> variables) const {
    if (!program.ok()) return WithContext(program.status(), origin);
    absl::StatusOr<std::string> text = program->Render(variables);
    if (!text.ok()) return WithContext(text.status(), origin);
    return text;
  }

  std::string origin;
  std::string jinja_text;
  absl::StatusOr<jinja::Template> program;
};

struct ChatTemplate::Parts {
  ParsedTemplate standard;
  ParsedTemplate with_tools;
  SpecialTokens special_tokens;
};

ChatTemplate::ChatTemplate(std::unique_ptr<const Parts> parts) : parts_(std::move(parts)) {}
ChatTemplate::~ChatTemplate() = default;

absl::StatusOr<ChatTemplate::Sources> ChatTemplate::FindSources(const fs::path& path) {
  if (Exists(path) && !IsFolder(path)) {
    if (path.extension() == ".json") {
      return InputError(path.string(), " is JSON; name its folder, or a file of Jinja");
    }
    KEEL_ASSIGN_OR_RETURN(std::string text, ReadTextFile(path));
    return Sources{{"default", {path.string(), std::move(text)}}};
  }
  KEEL_ASSIGN_OR_RETURN(Sources sources, SourcesInFolder(path));
  if (sources.contains("default")) return sources;
  return InputError(path.string(), " has no chat template: there is no chat_template.jinja, ",
                    "and no chat_template in tokenizer_config.json. data.chat_template can name ",
                    "a file of Jinja, or a model that has one");
}

absl::StatusOr<std::unique_ptr<ChatTemplate>> ChatTemplate::Load(const fs::path& folder,
                                                                 const fs::path& replacement) {
  KEEL_ASSIGN_OR_RETURN(const Json config, ReadIfPresent(folder / "tokenizer_config.json"));
  KEEL_ASSIGN_OR_RETURN(const Sources sources,
                        FindSources(replacement.empty() ? folder : replacement));
  const ParsedTemplate standard(sources.at("default"));
  KEEL_RETURN_IF_ERROR(WithContext(standard.program.status(), standard.origin));
  KEEL_ASSIGN_OR_RETURN(SpecialTokens tokens, FindSpecialTokens(folder, config));
  Parts parts{standard,
              sources.contains("tool_use") ? ParsedTemplate(sources.at("tool_use")) : standard,
              std::move(tokens)};
  return std::unique_ptr<ChatTemplate>(new ChatTemplate(std::make_unique<Parts>(std::move(parts))));
}

absl::StatusOr<std::string> ChatTemplate::Render(const Value& messages, bool add_generation_prompt,
                                                 const Value& variables) const {
  if (!messages.is_array() || !std::all_of(messages.begin(), messages.end(),
                                           [](const Value& m) { return m.is_object(); })) {
    return InputError("a conversation must be a list of objects");
  }
  if (messages.empty()) return InputError("a conversation must have a message");
  if (!variables.is_object() && !variables.is_null()) {
    return InputError("a chat template's variables must be an object");
  }
  const Value none;
  const Value prompt = add_generation_prompt;
  const bool as_given = std::none_of(messages.begin(), messages.end(), NeedsNormalizing);
  const Value normalized = as_given ? none : Normalized(messages);

  std::vector<jinja::Variable> all = {{"tools", &none}, {"documents", &none}};
  for (const auto& [name, token] : parts_->special_tokens) all.push_back({name, &token});
  for (auto v = variables.begin(); v != variables.end(); ++v) all.push_back({v.key(), &*v});
  all.push_back({"messages", as_given ? &messages : &normalized});
  all.push_back({"add_generation_prompt", &prompt});

  const bool has_tools = variables.contains("tools") && !variables["tools"].is_null();
  return (has_tools ? parts_->with_tools : parts_->standard).Render(all);
}

bool ChatTemplate::Mentions(std::string_view word) const {
  return absl::StrContains(parts_->standard.jinja_text, word) ||
         absl::StrContains(parts_->with_tools.jinja_text, word);
}

}  // namespace keel
