#include "framework/output/html/overview.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/str_format.h>

#include "framework/core/base/text.h"
#include "framework/output/html/markup.h"

namespace keel {
namespace {

// An option that only some runs have follows from another, such as the loss's name, or from a
// newer release. The config table at the end of the report shows those too.
std::vector<std::string> DifferingOptions(const Comparison& all) {
  std::map<std::string, std::set<std::string>> values;
  for (const Comparison::Run& run : all.runs) {
    for (const auto& [key, value] : run.log.config) values[key].insert(value);
  }
  std::vector<std::string> keys;
  for (const auto& [key, seen] : values) {
    if (seen.size() > 1 && key != "run.dir") keys.push_back(key);
  }
  return keys;
}

std::string LastValueCell(const Comparison& all, std::string_view key, size_t run) {
  const auto metric = std::ranges::find(all.metrics, key, &Comparison::Metric::key);
  if (metric == all.metrics.end() || metric->curves[run].empty()) return Absent("not logged");
  const double value = metric->curves[run].back().value;
  return Element("td", std::isfinite(value) ? absl::StrFormat("%.6g", value) : "not finite");
}

std::string BestValueCell(const std::optional<Point>& best) {
  if (!best) return Absent("not logged");
  return Element("td", absl::StrFormat("%.6g ", best->value) +
                           Element("small", "at step " + WithCommas(std::llround(best->step))));
}

std::string StateOf(const LoggedRun& log) {
  const bool stopped_early = std::ranges::count(log.keys, "stopped_early") > 0;
  return absl::StrCat(log.finished ? "finished" : "unfinished",
                      stopped_early ? "; has stopped early" : "",
                      log.cut_short ? "; last line cut short" : "");
}

}  // namespace

std::string OverviewHtml(const Comparison& all) {
  const bool ranks = !all.best_metric.empty();
  const std::vector<std::string> options = DifferingOptions(all);
  std::string header = "<th>Run</th>";
  if (ranks) header += Element("th", "Best " + Escaped(all.best_metric));
  for (const std::string& key : options) header += Element("th", Escaped(key), "option");
  header += "<th>State</th><th>Last step</th><th>Last loss</th><th>Folder</th>";

  std::string rows;
  for (int place = 1; const size_t index : all.Ranking()) {
    const auto& [name, folder, log, best, digest_differences] = all.runs[index];
    const bool has_place = best && all.runs.size() > 1;
    std::string cells =
        Element("th", (has_place ? Element("span", absl::StrCat(place++), "place") : "") +
                          RunLabel(all, index));
    if (ranks) cells += BestValueCell(best);
    for (const std::string& key : options) {
      const auto found = log.config.find(key);
      cells += found == log.config.end() ? Absent("not set")
                                         : Element("td", Escaped(found->second), "option");
    }
    absl::StrAppend(
        &cells, Element("td", StateOf(log)),
        log.last_step >= 0 ? Element("td", WithCommas(log.last_step)) : Absent("none logged"),
        LastValueCell(all, "loss", index), Element("td", Escaped(folder.string())));
    rows += Element("tr", cells) + "\n";
  }
  return Element("div", Table(header, rows), "overview");
}

}  // namespace keel
