// How a module reads its part of the config.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

class Config;

// One section of a config. Each call that takes a `help` text declares an option, with `fallback`
// as its default, and returns its value. If the value is wrong, the error is recorded in the config
// and the default is returned. A constructor therefore needs no error handling: Keel rejects the
// config before the module is used.
class Options {
 public:
  static constexpr int64_t kNoLimit = std::numeric_limits<int32_t>::max();

  struct IntRange {
    int64_t min = 0;
    int64_t max = kNoLimit;
  };

  bool Bool(std::string_view key, bool fallback, std::string_view help);
  int64_t Int(std::string_view key, int64_t fallback, IntRange range, std::string_view help);

  // Reads a list of integers, which is empty by default.
  std::vector<int64_t> Ints(std::string_view key, IntRange range, std::string_view help);

  // These read a finite number. Positive requires x > 0, NonNegative requires x >= 0, and Fraction
  // requires 0 <= x <= 1.
  double Number(std::string_view key, double fallback, std::string_view help);
  double Positive(std::string_view key, double fallback, std::string_view help);
  double NonNegative(std::string_view key, double fallback, std::string_view help);
  double Fraction(std::string_view key, double fallback, std::string_view help);
  // Reads a list of numbers, which must be as long as `fallback`.
  std::vector<double> Numbers(std::string_view key, const std::vector<double>& fallback,
                              std::string_view help);

  std::string String(std::string_view key, std::string_view fallback, std::string_view help);
  // Reads a string that must be one of `choices`. The first choice is the default.
  std::string Choice(std::string_view key, const std::vector<std::string>& choices,
                     std::string_view help);
  // Reads a list of strings. A single string counts as a list of one.
  std::vector<std::string> Strings(std::string_view key, const std::vector<std::string>& fallback,
                                   std::string_view help);

  // These return absolute paths, and are empty by default. A relative path is resolved against the
  // config file's folder, or against the working directory if it came from the command line.
  std::string Path(std::string_view key, std::string_view help);
  std::vector<std::string> Paths(std::string_view key, std::string_view help);
  // Like Path, except that a relative path is always resolved against the working directory.
  std::string OutputPath(std::string_view key, std::string_view help);
  // Like Path, except that a value which looks like a Hugging Face hub id (OWNER/NAME) and does not
  // exist on disk is returned as it was written.
  std::string PathOrHubId(std::string_view key, std::string_view help);

  // Whether the config gives this key, or a table of this name.
  bool Has(std::string_view key) const;
  // Whether the config gives a list for this key.
  bool HasList(std::string_view key) const;
  // Whether a model's config.json gives null for this key. The other methods treat null as absent.
  bool HasNull(std::string_view key) const;

  // Returns the options of a nested table.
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
