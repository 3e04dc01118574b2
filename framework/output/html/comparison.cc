#include "framework/output/html/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <absl/strings/str_replace.h>

#include "framework/output/html/chart.h"
#include "framework/output/loggers/metrics.h"
#include "framework/output/run_folder/best_metric.h"

namespace keel {
namespace {

std::string TextOption(const LoggedRun& log, const std::string& key, const std::string& fallback) {
  const auto found = log.config.find(key);
  return found == log.config.end() ? fallback : absl::StrReplaceAll(found->second, {{"\"", ""}});
}

// Thinning keeps each span's extremes, so the thinned curves have the best values.
void FindBestValues(Comparison& all) {
  const auto curves_of = [&](const std::string& key) {
    return std::ranges::find(all.metrics, key, &Comparison::Metric::key);
  };
  for (const Comparison::Run& run : all.runs) {
    const bool has_reward = std::ranges::count(run.log.keys, "eval/mean_reward") > 0;
    const std::string key =
        TextOption(run.log, "trainer.best_metric", has_reward ? "eval/mean_reward" : "eval/loss");
    if (std::ranges::count(run.log.keys, key) == 0) continue;
    all.best_metric = key;
    all.lowest_is_best =
        LowestIsBest(key, TextOption(run.log, "trainer.best_is", "auto")).value_or(true);
    break;
  }
  const auto metric = curves_of(all.best_metric);
  for (size_t run = 0; !all.best_metric.empty() && run < all.runs.size(); ++run) {
    std::optional<Point>& best = all.runs[run].best;
    for (const Point& point : metric->curves[run]) {
      if (point.step == 0 || !std::isfinite(point.value)) continue;
      if (!best || (all.lowest_is_best ? point.value < best->value : point.value > best->value))
        best = point;
    }
  }
}

}  // namespace

std::vector<size_t> Comparison::Ranking() const {
  std::vector<size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t run) {
    const std::optional<Point>& best = runs[run].best;
    return best ? (lowest_is_best ? best->value : -best->value) : HUGE_VAL;
  });
  return order;
}

absl::StatusOr<Comparison> Comparison::Of(const std::vector<fs::path>& folders) {
  Comparison all;
  const size_t count = folders.size();
  const std::vector<std::string> names = ShortNames(folders);
  std::map<std::string, Curve> first;
  for (size_t run = 0; run < count; ++run) {
    KEEL_ASSIGN_OR_RETURN(LoggedRun log, LoggedRun::Read(folders[run]));
    std::map<std::string, Curve> curves = std::exchange(log.curves, {});
    std::erase(log.keys, kWeightsDigestKey);
    for (const std::string& key : log.keys) {
      auto metric = std::ranges::find(all.metrics, key, &Metric::key);
      if (metric == all.metrics.end()) {
        metric = all.metrics.insert(
            metric, {key, std::vector<Curve>(count), std::vector<Curve>(count),
                     std::vector<Curve>(count), std::vector<std::optional<Point>>(count)});
      }
      metric->curves[run] = Downsampled(curves[key], kChartSpans);
      metric->smoothed[run] = Downsampled(Smoothed(curves[key]), kChartSpans / 4);
      if (run == 0 || IsPerformanceKey(key)) continue;
      const Curve difference = Subtract(curves[key], first[key]);
      metric->differences[run] = Downsampled(difference, kChartSpans);
      metric->largest_differences[run] = Largest(difference);
    }
    const std::string digest(kWeightsDigestKey);
    Curve digests = Subtract(curves[digest], first[digest]);
    const auto parting =
        std::ranges::find_if(digests, [](Point point) { return point.value != 0; });
    if (parting != digests.end()) digests.erase(parting + 1, digests.end());
    if (run == 0) first = std::move(curves);
    all.runs.push_back(
        {names[run], folders[run], std::move(log), std::nullopt, std::move(digests)});
  }
  FindBestValues(all);
  return all;
}

}  // namespace keel
