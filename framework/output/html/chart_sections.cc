#include "framework/output/html/chart_sections.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "framework/core/base/text.h"
#include "framework/output/html/markup.h"
#include "framework/output/loggers/metrics.h"

namespace keel {
namespace {

bool AreAllEqual(const std::vector<Curve>& first, const std::vector<Curve>& second) {
  return std::ranges::equal(first, second, AreEqual);
}

// The page has no script, so each view of a chart is drawn beforehand. The style sheet hides the
// views whose classes do not suit the switches. A view without a class suits both positions.
std::string Figure(std::string_view caption, const std::vector<Curve>& curves,
                   const std::vector<Curve>& smoothed) {
  const bool smooths = !AreAllEqual(curves, smoothed);
  const bool has_log = SuitsLogScale(curves);
  std::string views;
  for (const bool is_smooth : {false, true}) {
    for (const bool is_log : {false, true}) {
      if ((is_smooth && !smooths) || (is_log && !has_log)) continue;
      const std::string classes = absl::StrCat(smooths ? (is_smooth ? "smooth " : "raw ") : "",
                                               has_log ? (is_log ? "log" : "linear") : "");
      views += ChartSvg(is_smooth ? smoothed : curves, classes, is_log);
    }
  }
  const std::string remark = has_log ? "" : Element("small", " has no log scale", "log");
  return Element("figure", Element("figcaption", Escaped(caption) + remark) + views) + "\n";
}

std::string_view SectionOfMetric(std::string_view key) {
  if (IsPerformanceKey(key)) return "Performance";
  return key.starts_with("eval/") ? "Evaluation" : "Training";
}

// A metric such as `skipped` is logged only when something happens, and its chart shows when.
std::optional<double> OnlyValue(const Comparison::Metric& metric) {
  if (metric.key == "skipped") return std::nullopt;
  std::optional<double> only;
  for (const Curve& curve : metric.curves) {
    for (const auto& [step, value] : curve) {
      if (value != only.value_or(value)) return std::nullopt;
      only = value;
    }
  }
  return only;
}

// Returns why the metric needs no chart, or "" if it does.
std::string WhyNoChart(const Comparison& all, const Comparison::Metric& metric) {
  if (const auto value = OnlyValue(metric)) return absl::StrFormat("is always %.6g", *value);
  for (const Comparison::Metric& earlier : all.metrics) {
    if (&earlier == &metric) break;
    if (AreAllEqual(earlier.curves, metric.curves)) return "equals " + Escaped(earlier.key);
  }
  return "";
}

std::string LargestDifference(const Comparison::Metric& metric, size_t run) {
  const std::optional<Point>& largest = metric.largest_differences[run];
  if (metric.curves[run].empty()) return Absent("not logged");
  if (metric.curves[0].empty()) return Absent("not in the first run");
  if (!largest) return Absent("no step in common");
  if (largest->value == 0) return Element("td", "equal");
  const std::string amount =
      std::isfinite(largest->value) ? absl::StrFormat("%+.3g", largest->value) : "not finite";
  const std::string step = WithCommas(std::llround(largest->step));
  return Element("td", amount + " " + Element("small", "at step " + step));
}

// Returns the table's row on weights_digest, or nothing if no two runs have logged it.
std::string DigestRow(const Comparison& all) {
  std::string cells = Element("th", std::string(kWeightsDigestKey));
  bool has_any = false;
  for (size_t run = 1; run < all.runs.size(); ++run) {
    const Curve& compared = all.runs[run].digest_differences;
    if (compared.empty()) {
      cells += Absent("not logged by both");
      continue;
    }
    has_any = true;
    cells += Element(
        "td", (compared.back().value == 0 ? "the same up to step " : "first differs at step ") +
                  WithCommas(std::llround(compared.back().step)));
  }
  return has_any ? Element("tr", cells) + "\n" : "";
}

}  // namespace

std::string LegendHtml(const Comparison& all) {
  return Element("nav", R"(<label><input type="checkbox" id="smooth"> Smooth</label>)"
                        R"(<label><input type="checkbox" id="log"> Log scale</label>)" +
                            RunLabels(all, "span"));
}

std::string ChartsHtml(const Comparison& all, std::string_view section) {
  std::string figures;
  std::vector<std::string> left_out;
  for (const Comparison::Metric& metric : all.metrics) {
    if (SectionOfMetric(metric.key) != section) continue;
    if (const std::string why = WhyNoChart(all, metric); !why.empty()) {
      left_out.push_back(Escaped(metric.key) + " " + why);
    } else {
      figures += Figure(metric.key, metric.curves, metric.smoothed);
    }
  }
  if (figures.empty() && left_out.empty()) return "";
  return Element("h2", section) +
         (left_out.empty() ? ""
                           : Element("p", "Not drawn: " + absl::StrJoin(left_out, "; ") + ".")) +
         Element("div", figures, "charts");
}

std::string DifferencesHtml(const Comparison& all) {
  if (all.runs.size() < 2) return "";
  std::string rows = DigestRow(all);
  std::string figures;
  for (const Comparison::Metric& metric : all.metrics) {
    if (IsPerformanceKey(metric.key)) continue;
    std::string cells = Element("th", Escaped(metric.key));
    for (size_t run = 1; run < all.runs.size(); ++run) cells += LargestDifference(metric, run);
    rows += Element("tr", cells) + "\n";
    const auto differs = [](const std::optional<Point>& point) {
      return point && point->value != 0;
    };
    if (std::ranges::any_of(metric.largest_differences, differs) && WhyNoChart(all, metric).empty())
      figures += Figure("Difference in " + metric.key, metric.differences, metric.differences);
  }
  return absl::StrCat(
      Element("h2", "Differences from " + Escaped(all.runs[0].name)),
      Element("p", "The difference of each run from the first, at the steps that both logged."),
      Table("<th>Largest difference</th>" + RunLabels(all, "th", 1), rows),
      Element("div", figures, "charts"));
}

}  // namespace keel
