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

// An option, as a module declared it. `fallback` is its default. Values are written in TOML syntax.
struct Declaration {
  std::string key;
  std::string type;
  std::string fallback;
  std::string value;
  std::string help;
};

// A config has no schema. Modules read their sections through Options, and Check then reports wrong
// values and any keys that no module declared. An Options must not outlive its config.
class Config {
 public:
  Config();
  Config(const Config& other);
  Config& operator=(Config other);
  ~Config();

  // Reads a TOML file and applies `key=value` overrides in order.
  static absl::StatusOr<Config> Load(const fs::path& file,
                                     const std::vector<std::string>& overrides = {});
  // Parses TOML text as if it were the contents of `file`. Relative paths in it are resolved
  // against that file's folder, and error messages name that file.
  static absl::StatusOr<Config> Parse(std::string_view toml, const fs::path& file);
  // Lets a model's config.json be read as options. A key whose value is null counts as absent.
  static Config FromJson(const Json& object, const fs::path& file);

  // Applies "section.key=value". The value is TOML, except that strings need no quotes.
  absl::Status Override(std::string_view assignment);
  // Overrides `key` with a literal string, which is not parsed as TOML.
  void SetString(std::string_view key, std::string_view value);
  // Removes a key, or a section with all of its keys.
  void Erase(std::string_view key);
  // Removes the keys of a section that no module has declared, and returns them with their values.
  // The returned keys lack the section's prefix.
  Json TakeUndeclared(std::string_view section);
  // Keeps errors from naming the file. This is for a temporary file, which the user never saw.
  void ForgetFile();
  // Whether this key was set by Override or SetString, as opposed to the file.
  bool IsOverridden(std::string_view key) const;

  // Returns the options of a section. The name "" gives the top level.
  Options Section(std::string_view name);

  // Returns an error for the first wrong or missing value that has been recorded so far.
  absl::Status CheckValues() const;
  // Like CheckValues, but also reports a key that no module has declared.
  absl::Status Check() const;

  // Returns every declared option, in order of declaration.
  std::vector<Declaration> declarations() const;
  // Returns TOML that has every declared option with its effective value, and with paths made
  // absolute. Loading that TOML gives the same job.
  std::string ResolvedToml() const;
  // Returns the effective values of one section as a JSON object.
  Json ResolvedJson(std::string_view section) const;

  struct State;

 private:
  friend class Options;

  std::unique_ptr<State> state_;
};

}  // namespace keel
