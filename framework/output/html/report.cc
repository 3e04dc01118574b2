#include "framework/output/html/report.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"
#include "framework/output/html/chart.h"
#include "framework/output/html/comparison.h"
#include "framework/output/html/page.h"
#include "framework/output/loggers/metrics.h"

namespace keel {
namespace {

// These functions return HTML. Their string parameters are HTML too, except `caption` and `key`.

std::string Element(std::string_view tag, std::string_view inside, std::string_view kind = "") {
  return absl::StrCat("<", tag, kind.empty() ? "" : absl::StrCat(" class=\"", kind, "\""), ">",
                      inside, "</", tag, ">");
}

std::string Absent(std::string_view why) { return Element("td", why, "absent"); }

std::string Table(const std::string& header, const std::string& rows) {
  return Element("div", Element("table", Element("tr", header) + "\n" + rows), "sheet");
}

std::string Figure(std::string_view caption, const std::vector<Curve>& curves) {
  return Element("figure", Element("figcaption", Escaped(caption)) + ChartSvg(curves)) + "\n";
}

std::string Label(const Comparison& all, size_t run) {
  return SwatchSvg(run) + Escaped(all.runs[run].name);
}

std::string Labels(const Comparison& all, std::string_view tag, size_t first = 0) {
  std::string labels;
  for (size_t run = first; run < all.runs.size(); ++run) labels += Element(tag, Label(all, run));
  return labels;
}

std::string Overview(const Comparison& all) {
  const auto last_value = [&](std::string_view key, size_t run) {
    const auto metric = std::ranges::find(all.metrics, key, &Comparison::Metric::key);
    if (metric == all.metrics.end() || metric->curves[run].empty()) return Absent("not logged");
    const double value = metric->curves[run].back().value;
    return Element("td", std::isfinite(value) ? absl::StrFormat("%.6g", value) : "not finite");
  };
  std::string rows;
  for (size_t run = 0; run < all.runs.size(); ++run) {
    const LoggedRun& log = all.runs[run].log;
    const std::string state = absl::StrCat(log.finished ? "finished" : "unfinished",
                                           log.cut_short ? "; last line cut short" : "");
    const std::string cells = absl::StrCat(
        Element("th", Label(all, run)), Element("td", Escaped(all.runs[run].folder.string())),
        Element("td", state),
        log.last_step > 0 ? Element("td", WithCommas(log.last_step)) : Absent("none logged"),
        last_value("loss", run), last_value("eval/loss", run));
    rows += Element("tr", cells) + "\n";
  }
  return Table(
      "<th>Run</th><th>Folder</th><th>State</th><th>Last step</th><th>Last loss</th>"
      "<th>Last eval/loss</th>",
      rows);
}

std::string_view SectionOf(std::string_view key) {
  if (IsPerformanceKey(key)) return "Performance";
  return key.starts_with("eval/") ? "Evaluation" : "Training";
}

std::string Curves(const Comparison& all, std::string_view section) {
  std::string figures;
  for (const Comparison::Metric& metric : all.metrics) {
    if (SectionOf(metric.key) == section) figures += Figure(metric.key, metric.curves);
  }
  return figures.empty() ? "" : Element("h2", section) + Element("div", figures, "charts");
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

std::string Differences(const Comparison& all) {
  if (all.runs.size() < 2) return "";
  std::string rows;
  std::string figures;
  for (const Comparison::Metric& metric : all.metrics) {
    if (IsPerformanceKey(metric.key)) continue;
    std::string cells = Element("th", Escaped(metric.key));
    for (size_t run = 1; run < all.runs.size(); ++run) cells += LargestDifference(metric, run);
    rows += Element("tr", cells) + "\n";
    const auto differs = [](const std::optional<Point>& point) {
      return point && point->value != 0;
    };
    if (std::ranges::any_of(metric.largest_differences, differs)) {
      figures += Figure("Difference in " + metric.key, metric.differences);
    }
  }
  return absl::StrCat(
      Element("h2", "Differences from " + Escaped(all.runs[0].name)),
      Element("p", "The difference of each run from the first, at the steps that both logged."),
      Table("<th>Largest difference</th>" + Labels(all, "th", 1), rows),
      Element("div", figures, "charts"));
}

std::string TextCell(std::string_view text) {
  const auto escape = [](std::string* out, std::string_view line) { *out += Escaped(line); };
  return Element("td", absl::StrJoin(absl::StrSplit(text, '\n'), "\n", escape));
}

// Shows the first few prompts of a run's last samples, and prefers those of an evaluation.
std::string Samples(const Comparison& all, size_t run) {
  constexpr size_t kMostPrompts = 6;
  constexpr size_t kMostAnswers = 2;
  const std::vector<LoggedSample>& samples = all.runs[run].log.samples;
  if (samples.empty()) return "";
  const LoggedSample& last = samples.back();
  std::string rows;
  size_t shown = 0;
  for (const LoggedSample& sample : samples) {
    if (sample.split != last.split || ++shown > kMostPrompts) continue;
    for (size_t i = 0; i < std::min(sample.answers.size(), kMostAnswers); ++i) {
      const LoggedSample::Answer& answer = sample.answers[i];
      const std::string reward = answer.reward ? absl::StrFormat("%.4g", *answer.reward) : "none";
      rows += Element("tr",
                      absl::StrCat(i == 0 ? TextCell(sample.prompt) : Absent("the same"),
                                   TextCell(answer.text),
                                   Element("td", reward + (answer.finished ? "" : "; cut off")))) +
              "\n";
    }
  }
  return absl::StrCat(Element("h2", "Samples of " + Escaped(all.runs[run].name)),
                      Element("p", absl::StrCat(last.split == "eval" ? "Evaluation" : "Training",
                                                " prompts at step ", WithCommas(last.step), ".")),
                      Table("<th>Prompt</th><th>Response</th><th>Reward</th>", rows));
}

std::string Configs(const Comparison& all) {
  std::set<std::string> keys;
  for (const Comparison::Run& run : all.runs) {
    for (const auto& [key, value] : run.log.config) keys.insert(key);
  }
  std::string differing;
  std::string shared;
  for (const std::string& key : keys) {
    std::vector<std::string> cells;
    for (const Comparison::Run& run : all.runs) {
      const auto found = run.log.config.find(key);
      cells.push_back(found == run.log.config.end() ? Absent("not set")
                                                    : Element("td", Escaped(found->second)));
    }
    std::string row = Element("th", Escaped(key));
    for (const std::string& cell : cells) row += cell;
    if (std::ranges::count(cells, cells[0]) == std::ssize(cells)) {
      shared += Element("tr", row) + "\n";
    } else {
      differing += Element("tr", row, "differs") + "\n";
    }
  }
  return Element("h2", "Config") + Table("<th>Key</th>" + Labels(all, "th"), differing + shared);
}

absl::Status CheckReplaceable(const fs::path& out) {
  if (!Exists(out)) return absl::OkStatus();
  const absl::StatusOr<MappedFile> old = MappedFile::Open(out);
  std::error_code ignored;
  if (old.ok() && !fs::is_symlink(out, ignored) &&
      (old->bytes().empty() || old->bytes().starts_with(kDoctype))) {
    return absl::OkStatus();
  }
  return InputError(out.string(), " exists and is not an HTML file; choose another name");
}

}  // namespace

absl::Status WriteReport(const std::vector<fs::path>& runs, const fs::path& out) {
  if (runs.empty()) return InputError("a report needs at least one run folder");
  if (!out.has_filename()) return InputError(Quoted(out.string()), " is not the name of a file");
  KEEL_RETURN_IF_ERROR(CheckReplaceable(out));
  KEEL_ASSIGN_OR_RETURN(const Comparison all, Comparison::Of(runs));
  std::string samples;
  for (size_t run = 0; run < all.runs.size(); ++run) samples += Samples(all, run);
  const std::string body =
      absl::StrCat(Element("h1", "Keel report"), Overview(all), Element("nav", Labels(all, "span")),
                   Curves(all, "Training"), Curves(all, "Evaluation"), samples,
                   Curves(all, "Performance"), Differences(all), Configs(all));
  if (out.has_parent_path()) KEEL_RETURN_IF_ERROR(CreateFolders(out.parent_path()));
  return WriteFile(out, Page("Keel report: " + all.runs[0].name, body));
}

}  // namespace keel
