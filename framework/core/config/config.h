// A job's settings: a TOML file, command-line overrides, and what the modules declared about them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/config/options.h"

namespace keel {

// An option, as a module declared it. Values are spelled as in TOML.
struct Declaration {
  std::string key;
  std::string type;
  std::string fallback;
  std::string value;
  std::string help;
};

// There is no schema: modules read their sections through Options, and Check then reports wrong
// values and the keys that nobody asked for. Options must not outlive their config.
class Config {
 public:
  Config();
  Config(const Config& other);
  Config& operator=(Config other);
  ~Config();

  // Reads a TOML file and applies `key=value` overrides in order.
  static absl::StatusOr<Config> Load(const fs::path& file,
                                     const std::vector<std::string>& overrides = {});
  // Relative paths in `toml` start at the folder of `file`, which also names it in messages.
  static absl::StatusOr<Config> Parse(std::string_view toml, const fs::path& file);
  // Lets a model's config.json be read as options. A null is an absent key.
  static Config FromJson(const Json& object, const fs::path& file);

  // Applies "section.key=value". The value is TOML, except that strings need no quotes.
  absl::Status Override(std::string_view assignment);
  // An override with a string that is taken as it stands.
  void SetString(std::string_view key, std::string_view value);
  // Removes a key, or a section with all of its keys.
  void Erase(std::string_view key);
  // Removes the keys of a section that are not declared, and returns them without its name.
  Json TakeUndeclared(std::string_view section);
  // Whether Override gave this key.
  bool IsOverridden(std::string_view key) const;

  // "" gives the top level.
  Options Section(std::string_view name);

  // The first wrong or missing value so far.
  absl::Status CheckValues() const;
  // That, or a key that no module has declared.
  absl::Status Check() const;

  // In order of declaration.
  std::vector<Declaration> declarations() const;
  // Every declared option with the value in force, paths made absolute. Loading it gives this job.
  std::string ResolvedToml() const;
  // The same for one section.
  Json ResolvedJson(std::string_view section) const;

  struct State;

 private:
  friend class Options;

  std::unique_ptr<State> state_;
};

}  // namespace keel
