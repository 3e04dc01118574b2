#include "framework/output/html/report.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"
#include "framework/output/html/chart_sections.h"
#include "framework/output/html/markup.h"
#include "framework/output/html/overview.h"

namespace keel {
namespace {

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
  return Element("h2", "Config") + Table("<th>Key</th>" + RunLabels(all, "th"), differing + shared);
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
  KEEL_ASSIGN_OR_RETURN(const std::vector<fs::path> found, FindRuns(runs));
  KEEL_ASSIGN_OR_RETURN(const Comparison all, Comparison::Of(found));
  std::string samples;
  for (size_t run = 0; run < all.runs.size(); ++run) samples += Samples(all, run);
  const std::string body =
      absl::StrCat(Element("h1", "Keel report"), OverviewHtml(all), LegendHtml(all),
                   ChartsHtml(all, "Training"), ChartsHtml(all, "Evaluation"), samples,
                   ChartsHtml(all, "Performance"), DifferencesHtml(all), Configs(all));
  if (out.has_parent_path()) KEEL_RETURN_IF_ERROR(CreateFolders(out.parent_path()));
  return WriteFile(out, Page("Keel report: " + all.runs[0].name, body));
}

}  // namespace keel
