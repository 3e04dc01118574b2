// What a run folder says about its run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/output/html/curve.h"

namespace keel {

struct LoggedRun {
  // The job may still be writing: a last line that is cut short is left out.
  static absl::StatusOr<LoggedRun> Read(const fs::path& folder);

  std::map<std::string, std::string> config;
  std::vector<std::string> keys;  // Those of `curves`, in the order of the log.
  std::map<std::string, Curve> curves;
  int64_t last_step = 0;  // 0 if none is logged.
  bool cut_short = false;
  bool finished = false;
};

// For each folder, as little of the end of its path as tells it from the others.
std::vector<std::string> ShortNames(const std::vector<fs::path>& folders);

}  // namespace keel
