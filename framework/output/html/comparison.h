// Everything that a report shows, with curves thinned for drawing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/output/html/logged_run.h"

namespace keel {

struct Comparison {
  // Reads the run folders. At most two runs' full logs are in memory at a time.
  static absl::StatusOr<Comparison> Of(const std::vector<fs::path>& folders);

  struct Run {
    std::string name;
    fs::path folder;
    LoggedRun log;  // Its `curves` are empty; see `metrics`.
    std::optional<Point>
        best;  // Of the ranking metric. It is unset if the run has not logged that.
    // In exact mode: the steps at which both this run and the first logged weights_digest, with the
    // difference of the two. It ends at the first difference that is not 0.
    Curve digest_differences;
  };

  // Each vector has one entry for each run. Differences are taken from the first run, and are not
  // computed for perf/ keys.
  struct Metric {
    std::string key;
    std::vector<Curve> curves;
    std::vector<Curve> smoothed;
    std::vector<Curve> differences;
    std::vector<std::optional<Point>> largest_differences;
  };

  // Returns the runs' indices, best first. Those without a best value follow in their own order.
  std::vector<size_t> Ranking() const;

  // The metric that ranks the runs is the trainer.best_metric of the first that has logged its own.
  std::string best_metric;
  bool lowest_is_best = true;
  std::vector<Run> runs;
  std::vector<Metric> metrics;
};

}  // namespace keel
