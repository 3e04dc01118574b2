// A job's identity, which is the settings and inputs that determine its results.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

// Maps a dotted key to an option's value in TOML syntax, or to the digest of an input's files.
using Identity = std::map<std::string, std::string>;

// A run resumes after one of these kinds of change only if checkpoint.allow_changes names it.
inline constexpr std::array<std::string_view, 7> kKindsOfChange = {
    "model", "reference", "data", "loss", "batch", "trainer", "optimizer"};

struct Difference {
  // Returns one of kKindsOfChange, or "" for a key that may change freely, such as the learning
  // rate.
  std::string_view kind() const;

  std::string key;
  std::string first;
  std::string second;
};

// Returns the keys whose values differ. A key that only one side has is ignored: it belongs either
// to a later release, or to another module, in which case the modules' names differ.
std::vector<Difference> Differences(const Identity& first, const Identity& second);

}  // namespace keel
