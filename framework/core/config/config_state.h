// What Config and Options share. Internal: only this folder, and the loggers' reader of a run's
// config, include it.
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
    fs::path folder;                  // Where a relative path starts.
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

  // An error about `key`, led by the place that gave it.
  absl::Status ErrorAt(std::string_view key, std::string_view message) const {
    const Given* entry = Find(key);
    const std::string& place = entry == nullptr ? fallback_place : entry->place;
    return place.empty() ? InputError(message) : InputError(place, ": ", message);
  }

  std::map<std::string, Given, std::less<>>
      given;  // By dotted key. An empty table is an entry too.
  std::vector<Declared> declared;
  std::set<std::string> nulls;
  std::string fallback_place;  // Leads errors about keys that are not given.
  // The first error about a key that is given, and the first about one that is not.
  absl::Status wrong_value;
  absl::Status missing_value;
};

// The value of an override: `text` as TOML, or else as a string or a list of unquoted strings.
Json ParseOverrideValue(std::string_view text);

// Adds the keys of a TOML document to `state`.
absl::Status AddToml(std::string_view toml, const fs::path& file, Config::State& state);

// A scalar or a list, as TOML spells it.
std::string SpellAsToml(const Json& value);

}  // namespace keel
