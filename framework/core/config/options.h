// How a module reads its part of the config.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

class Config;

// One section of a config. Each call declares an option, with its default and help text, and
// returns its value. A wrong value is recorded in the config and the default is returned, so a
// constructor needs no error handling: the run is refused before the module is used.
class Options {
 public:
  static constexpr int64_t kNoLimit = std::numeric_limits<int32_t>::max();

  struct IntRange {
    int64_t min = 0;
    int64_t max = kNoLimit;
  };

  bool Bool(std::string_view key, bool fallback, std::string_view help);
  int64_t Int(std::string_view key, int64_t fallback, IntRange range, std::string_view help);

  // Empty by default.
  std::vector<int64_t> Ints(std::string_view key, IntRange range, std::string_view help);

  // Finite numbers: above 0; at least 0; from 0 to 1.
  double Positive(std::string_view key, double fallback, std::string_view help);
  double NonNegative(std::string_view key, double fallback, std::string_view help);
  double Fraction(std::string_view key, double fallback, std::string_view help);
  // A list as long as `fallback`.
  std::vector<double> Numbers(std::string_view key, const std::vector<double>& fallback,
                              std::string_view help);

  std::string String(std::string_view key, std::string_view fallback, std::string_view help);
  // One of `choices`; the first is the default.
  std::string Choice(std::string_view key, const std::vector<std::string>& choices,
                     std::string_view help);
  // A list, or one string for a list of one.
  std::vector<std::string> Strings(std::string_view key, const std::vector<std::string>& fallback,
                                   std::string_view help);

  // Absolute paths; empty by default. A relative one starts at the config file that gave it, or at
  // the working folder if the command line did.
  std::string Path(std::string_view key, std::string_view help);
  std::vector<std::string> Paths(std::string_view key, std::string_view help);
  // As Path, except that it always starts at the working folder.
  std::string OutputPath(std::string_view key, std::string_view help);
  // As Path, except that what looks like OWNER/NAME and is no folder stays as it was written.
  std::string PathOrHubId(std::string_view key, std::string_view help);

  // Whether the config gives this key, or a table of this name.
  bool Has(std::string_view key) const;
  // Whether it gives a list for this key.
  bool HasList(std::string_view key) const;
  // Whether a model's config.json gives null for it, which otherwise counts as leaving it out.
  bool HasNull(std::string_view key) const;

  // The options of a nested table.
  Options Table(std::string_view key) const;
  // Records an error that reads "section.key = value <problem>", or "section.key <problem>" if the
  // key is not given.
  void Refuse(std::string_view key, std::string_view problem);

 private:
  friend class Config;
  Options(Config* config, std::string prefix) : config_(config), prefix_(std::move(prefix)) {}

  std::string FullKey(std::string_view key) const;

  Config* config_;
  std::string prefix_;  // "" or "section."
};

}  // namespace keel
