// The state that Config and Options share. This header is internal: only this folder and
// loggers/run_config.cc include it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/config/config.h"

namespace keel {

struct Config::State {
  struct Given {
    Json value;
    std::optional<std::string> text;  // An override as typed, for options that want a string.
    fs::path folder;                  // The base of a relative path.
    std::string place;                // "file:line"; empty for the command line.
  };

  struct Declared {
    std::string key;
    std::string type;
    std::string help;
    Json fallback;
    Json value;
  };

  const Given* Find(std::string_view key) const {
    const auto found = given.find(key);
    return found == given.end() ? nullptr : &found->second;
  }

  // Makes an error about `key` that starts with the file and line where the key was set.
  absl::Status ErrorAt(std::string_view key, std::string_view message) const {
    const Given* entry = Find(key);
    const std::string& place = entry == nullptr ? fallback_place : entry->place;
    return place.empty() ? InputError(message) : InputError(place, ": ", message);
  }

  // The values that the config gives, by dotted key. An empty table is an entry too.
  std::map<std::string, Given, std::less<>> given;
  std::vector<Declared> declared;
  std::set<std::string> nulls;
  std::string fallback_place;  // The prefix of errors about keys that are not given.
  // The first error about a key that the config gives, and the first about a key that it lacks.
  absl::Status wrong_value;
  absl::Status missing_value;
};

// Parses the value of an override as TOML. Text that is not valid TOML becomes a string, or a list
// of unquoted strings if it is in square brackets.
Json ParseOverrideValue(std::string_view text);

// Adds the keys of a TOML document to `state`.
absl::Status AddToml(std::string_view toml, const fs::path& file, Config::State& state);

// Formats a scalar or a list in TOML syntax.
std::string SpellAsToml(const Json& value);

}  // namespace keel
