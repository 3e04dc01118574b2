// The [checkpoint] section.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/config/options.h"

namespace keel {

struct CheckpointSettings {
  static CheckpointSettings Read(Options options);

  bool Allows(std::string_view change) const {
    return std::ranges::count(allowed_changes, change) > 0;
  }

  int64_t every = 0;  // 0 saves only at the end, or on a signal.
  int64_t keep = 0;   // 0 turns checkpoints off.
  bool keeps_best = false;
  std::vector<std::string> allowed_changes;
};

}  // namespace keel
