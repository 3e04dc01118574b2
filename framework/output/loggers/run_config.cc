#include "framework/output/loggers/run_config.h"

#include <absl/strings/str_split.h>

#include "framework/core/config/config_state.h"

namespace keel {
namespace {

// No module is constructed, so a run can be read without the plugins that it used.
absl::StatusOr<Config::State> ReadKeys(const fs::path& run) {
  const fs::path file = run / "config.toml";
  KEEL_ASSIGN_OR_RETURN(const std::string toml, ReadTextFile(file));
  Config::State state;
  KEEL_RETURN_IF_ERROR(AddToml(toml, file, state));
  return state;
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> ReadRunConfig(const fs::path& run) {
  KEEL_ASSIGN_OR_RETURN(const Config::State state, ReadKeys(run));
  std::map<std::string, std::string> values;
  for (const auto& [key, given] : state.given) values[key] = SpellAsToml(given.value);
  return values;
}

absl::StatusOr<Json> ReadRunConfigAsJson(const fs::path& run) {
  KEEL_ASSIGN_OR_RETURN(const Config::State state, ReadKeys(run));
  Json config = Json::object();
  for (const auto& [key, given] : state.given) {
    Json* place = &config;
    for (const std::string_view name : absl::StrSplit(key, '.')) {
      if (!place->is_object() && !place->is_null()) return state.ErrorAt(key, "a key is ambiguous");
      place = &(*place)[std::string(name)];
    }
    *place = given.value;
  }
  return config;
}

}  // namespace keel
