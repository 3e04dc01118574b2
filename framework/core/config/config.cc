#include "framework/core/config/config.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"
#include "framework/core/config/config_state.h"
#include "framework/core/config/toml_depth.h"

namespace keel {
namespace {

using State = Config::State;

// "a.b.c" gives "a.b" and "c".
std::string_view SectionOf(std::string_view key) {
  const size_t dot = key.rfind('.');
  return key.substr(0, dot == std::string_view::npos ? 0 : dot);
}
std::string_view NameOf(std::string_view key) { return key.substr(key.rfind('.') + 1); }

bool IsInside(std::string_view key, std::string_view section) {
  return key.size() > section.size() && key.starts_with(section) && key[section.size()] == '.';
}

void AddJson(const Json& object, const std::string& prefix, State& state) {
  for (const auto& [name, value] : object.items()) {
    if (value.is_object()) {
      AddJson(value, absl::StrCat(prefix, name, "."), state);
    } else if (value.is_null()) {
      state.nulls.insert(prefix + name);
    } else {
      state.given[prefix + name] = {.value = value, .place = state.fallback_place};
    }
  }
}

bool IsDeclared(const State& state, std::string_view key, const State::Given& given) {
  return std::ranges::any_of(state.declared, [&](const State::Declared& option) {
    return option.key == key || (given.value.is_object() && IsInside(option.key, key));
  });
}

// Suggests what an unknown key was meant to be. It looks in the key's own section, then for a
// misspelled section, then in the other sections.
std::string SuggestKey(const State& state, std::string_view key) {
  std::vector<std::string> siblings;
  std::vector<std::string> namesakes;
  std::vector<std::string> sections;
  for (const State::Declared& option : state.declared) {
    if (SectionOf(option.key) == SectionOf(key)) siblings.emplace_back(NameOf(option.key));
    if (NameOf(option.key) == NameOf(key)) namesakes.push_back(option.key);
    sections.emplace_back(SectionOf(option.key));
  }
  for (const std::string& hint : {DidYouMean(NameOf(key), siblings), DidYouMean(key, namesakes),
                                  siblings.empty() ? DidYouMean(SectionOf(key), sections) : "",
                                  SectionOf(key).empty() ? DidYouMean(key, sections) : ""}) {
    if (!hint.empty()) return hint;
  }
  return namesakes.size() == 1 ? absl::StrCat("; did you mean ", Quoted(namesakes[0]), "?") : "";
}

absl::Status UnknownKey(const State& state, std::string_view key) {
  std::string hint = SuggestKey(state, key);
  if (hint.empty()) {
    const auto names_in = [&](std::string_view section) {
      std::vector<std::string> names;
      for (const State::Declared& option : state.declared) {
        if (!section.empty() && !IsInside(option.key, section)) continue;
        const std::string rest = option.key.substr(section.empty() ? 0 : section.size() + 1);
        const std::string name = rest.substr(0, rest.find('.'));
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
      return names;
    };
    std::string_view section = key;
    while (!section.empty() && names_in(section).empty()) section = SectionOf(section);
    hint = absl::StrCat("; ", section.empty() ? "a config" : absl::StrCat("[", section, "]"),
                        " takes ", ListOf(names_in(section), "and"));
  }
  return state.ErrorAt(key, absl::StrCat("unknown key ", Quoted(key), hint));
}

}  // namespace

Config::Config() : state_(std::make_unique<State>()) {}
Config::Config(const Config& other) : state_(std::make_unique<State>(*other.state_)) {}
Config::~Config() = default;

Config& Config::operator=(Config other) {
  state_.swap(other.state_);
  return *this;
}

absl::StatusOr<Config> Config::Load(const fs::path& file,
                                    const std::vector<std::string>& overrides) {
  KEEL_ASSIGN_OR_RETURN(const std::string toml, ReadTextFile(file));
  KEEL_ASSIGN_OR_RETURN(Config config, Parse(toml, file));
  for (const std::string& assignment : overrides) KEEL_RETURN_IF_ERROR(config.Override(assignment));
  return config;
}

absl::StatusOr<Config> Config::Parse(std::string_view toml, const fs::path& file) {
  Config config;
  KEEL_RETURN_IF_ERROR(AddToml(toml, file, *config.state_));
  return config;
}

Config Config::FromJson(const Json& object, const fs::path& file) {
  Config config;
  config.state_->fallback_place = file.string();
  AddJson(object, "", *config.state_);
  return config;
}

absl::Status Config::Override(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  const std::string key(absl::StripAsciiWhitespace(assignment.substr(0, equals)));
  if (equals == std::string_view::npos || key.empty()) {
    return InputError(Quoted(assignment), " is not an override; write section.key=value");
  }
  const std::string_view text = absl::StripAsciiWhitespace(assignment.substr(equals + 1));
  if (text.starts_with('{') && text.ends_with('}')) {
    return InputError("an override cannot give a table; write ", Printable(key), ".KEY=VALUE");
  }
  // A value that is not a list is at worst an unquoted string, which may have any number of dots.
  if (LineOfDeepNesting(key) || (text.starts_with('[') && LineOfDeepNesting(text))) {
    return InputError("the override ", Quoted(assignment), " is nested more than ",
                      kDeepestTomlNesting, " levels deep");
  }
  state_->given[key] = {
      .value = ParseOverrideValue(text), .text = std::string(text), .folder = fs::current_path()};
  return absl::OkStatus();
}

void Config::SetString(std::string_view key, std::string_view value) {
  state_->given[std::string(key)] = {
      .value = value, .text = std::string(value), .folder = fs::current_path()};
}

void Config::Erase(std::string_view key) {
  std::erase_if(state_->given, [&](const auto& entry) {
    return entry.first == key || IsInside(entry.first, key);
  });
}

Json Config::TakeUndeclared(std::string_view section) {
  Json taken = Json::object();
  std::erase_if(state_->given, [&](const auto& entry) {
    const auto& [key, given] = entry;
    if (!IsInside(key, section) || IsDeclared(*state_, key, given)) return false;
    taken[key.substr(section.size() + 1)] = given.value;
    return true;
  });
  return taken;
}

void Config::ForgetFile() {
  for (auto& [key, given] : state_->given) given.place.clear();
}

bool Config::IsOverridden(std::string_view key) const {
  const State::Given* given = state_->Find(key);
  return given != nullptr && given->text.has_value();
}

Options Config::Section(std::string_view name) {
  return {this, name.empty() ? "" : absl::StrCat(name, ".")};
}

bool Options::HasNull(std::string_view key) const {
  return config_->state_->nulls.contains(FullKey(key));
}

absl::Status Config::CheckValues() const {
  return state_->wrong_value.ok() ? state_->missing_value : state_->wrong_value;
}

absl::Status Config::Check() const {
  // Of several errors, report the one most likely to have caused the others: a wrong value can
  // leave keys unread, and a misspelled key can leave a value missing.
  KEEL_RETURN_IF_ERROR(state_->wrong_value);
  std::vector<std::string_view> unknown;
  for (const auto& [key, given] : state_->given) {
    if (IsDeclared(*state_, key, given)) continue;
    if (!SuggestKey(*state_, key).empty()) return UnknownKey(*state_, key);
    unknown.push_back(key);
  }
  return unknown.empty() ? state_->missing_value : UnknownKey(*state_, unknown.front());
}

std::vector<Declaration> Config::declarations() const {
  std::vector<Declaration> list;
  list.reserve(state_->declared.size());
  for (const State::Declared& option : state_->declared) {
    list.push_back({.key = option.key,
                    .type = option.type,
                    .fallback = SpellAsToml(option.fallback),
                    .value = SpellAsToml(option.value),
                    .help = option.help});
  }
  return list;
}

std::string Config::ResolvedToml() const {
  std::vector<std::string_view> sections = {""};
  for (const State::Declared& option : state_->declared) {
    const std::string_view section = SectionOf(option.key);
    if (std::ranges::count(sections, section) == 0) sections.push_back(section);
  }
  std::string toml;
  for (const std::string_view section : sections) {
    if (!section.empty()) absl::StrAppend(&toml, toml.empty() ? "" : "\n", "[", section, "]\n");
    for (const State::Declared& option : state_->declared) {
      if (SectionOf(option.key) != section) continue;
      absl::StrAppend(&toml, NameOf(option.key), " = ", SpellAsToml(option.value), "\n");
    }
  }
  return toml;
}

Json Config::ResolvedJson(std::string_view section) const {
  Json object = Json::object();
  for (const State::Declared& option : state_->declared) {
    if (!section.empty() && !IsInside(option.key, section)) continue;
    const std::string inner = option.key.substr(section.empty() ? 0 : section.size() + 1);
    object[Json::json_pointer("/" + absl::StrReplaceAll(inner, {{".", "/"}}))] = option.value;
  }
  return object;
}

}  // namespace keel
