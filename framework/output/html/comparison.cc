#include "framework/output/html/comparison.h"

#include <algorithm>
#include <utility>

#include "framework/output/html/chart.h"
#include "framework/output/loggers/metrics.h"

namespace keel {

absl::StatusOr<Comparison> Comparison::Of(const std::vector<fs::path>& folders) {
  Comparison all;
  const size_t count = folders.size();
  const std::vector<std::string> names = ShortNames(folders);
  std::map<std::string, Curve> first;
  for (size_t run = 0; run < count; ++run) {
    KEEL_ASSIGN_OR_RETURN(LoggedRun log, LoggedRun::Read(folders[run]));
    std::map<std::string, Curve> curves = std::exchange(log.curves, {});
    for (const std::string& key : log.keys) {
      auto metric = std::ranges::find(all.metrics, key, &Metric::key);
      if (metric == all.metrics.end()) {
        metric =
            all.metrics.insert(metric, {key, std::vector<Curve>(count), std::vector<Curve>(count),
                                        std::vector<std::optional<Point>>(count)});
      }
      metric->curves[run] = Downsampled(curves[key], kChartSpans);
      if (run == 0 || IsPerformanceKey(key)) continue;
      const Curve difference = Subtract(curves[key], first[key]);
      metric->differences[run] = Downsampled(difference, kChartSpans);
      metric->largest_differences[run] = Largest(difference);
    }
    if (run == 0) first = std::move(curves);
    all.runs.push_back({names[run], folders[run], std::move(log)});
  }
  return all;
}

}  // namespace keel
