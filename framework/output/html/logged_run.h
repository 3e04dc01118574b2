// The config and the metrics of a run, read back from its folder.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/output/html/curve.h"
#include "framework/output/run_folder/logged_samples.h"

namespace keel {

struct LoggedRun {
  // The job may still be writing, so an incomplete last line is skipped, and `cut_short` is set.
  static absl::StatusOr<LoggedRun> Read(const fs::path& folder);

  std::map<std::string, std::string> config;
  std::vector<std::string> keys;  // The keys of `curves`, in the order of the log.
  std::map<std::string, Curve> curves;
  std::vector<LoggedSample> samples;  // Of the last step that has any.
  int64_t last_step = -1;             // -1 if none is logged.
  bool cut_short = false;
  bool finished = false;
};

// Replaces each folder that is not a run with the runs up to three levels below it, sorted by path.
// A run that comes up twice is listed once. It is an error if a folder has no runs.
absl::StatusOr<std::vector<fs::path>> FindRuns(const std::vector<fs::path>& folders);

// Returns for each folder the shortest suffix of its path that tells it from the others.
std::vector<std::string> ShortNames(const std::vector<fs::path>& folders);

}  // namespace keel
