// What decides a job's numbers, and how two jobs differ in it.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

// By dotted key: options as a config spells them, and digests for files.
using Identity = std::map<std::string, std::string>;

// The changes that a run goes on through only if checkpoint.allow_changes names them.
inline constexpr std::array<std::string_view, 7> kKindsOfChange = {
    "model", "reference", "data", "loss", "batch", "trainer", "optimizer"};

struct Difference {
  // One of kKindsOfChange, or empty for what may change freely, such as the learning rate.
  std::string_view kind() const;

  std::string key;
  std::string first;
  std::string second;
};

// A key that only one has is no difference: it belongs to another module, whose name differs, or
// to a later release.
std::vector<Difference> Differences(const Identity& first, const Identity& second);

}  // namespace keel
