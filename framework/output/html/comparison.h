// Everything that a report shows, with curves thinned for drawing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/output/html/logged_run.h"

namespace keel {

struct Comparison {
  // Holds the whole logs of at most two runs at a time.
  static absl::StatusOr<Comparison> Of(const std::vector<fs::path>& folders);

  struct Run {
    std::string name;
    fs::path folder;
    LoggedRun log;  // Without its curves.
  };

  // Each list has an entry for each run. Differences are from the first, and only outside perf/.
  struct Metric {
    std::string key;
    std::vector<Curve> curves;
    std::vector<Curve> differences;
    std::vector<std::optional<Point>> largest_differences;
  };

  std::vector<Run> runs;
  std::vector<Metric> metrics;
};

}  // namespace keel
