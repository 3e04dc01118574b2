#include "framework/runtime/launch/diagnosis.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "framework/core/base/text.h"

namespace keel {

RankReport RankReport::FromText(std::string_view text) {
  const std::vector<std::string_view> fields = absl::StrSplit(text, absl::MaxSplits(' ', 3));
  RankReport report;
  int code = 0;
  KEEL_CHECK(fields.size() == 4 && absl::SimpleAtoi(fields[0], &report.step) &&
             absl::SimpleAtob(fields[1], &report.waiting) && absl::SimpleAtoi(fields[2], &code));
  report.error = absl::Status(static_cast<absl::StatusCode>(code), fields[3]);
  return report;
}

std::string RankReport::ToText() const {
  return absl::StrCat(step, waiting ? " 1 " : " 0 ", error.raw_code(), " ", error.message());
}

bool RankReport::is_cause() const {
  return !error.ok() && !absl::IsAborted(error) && !absl::IsDeadlineExceeded(error);
}

absl::Status Diagnose(const std::vector<std::optional<RankReport>>& reports) {
  std::vector<int> silent;
  std::vector<int> busy;
  int64_t step = 0;
  absl::Status overdue;
  absl::Status broken;
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    const std::optional<RankReport>& report = reports[rank];
    if (!report) {
      silent.push_back(rank);
      continue;
    }
    if (report->is_cause()) {
      if (IsInputError(report->error) || absl::IsFailedPrecondition(report->error))
        return report->error;
      return WithContext(report->error,
                         absl::StrCat("rank ", rank, " failed ", During(report->step)));
    }
    if (!report->waiting) busy.push_back(rank);
    step = std::max(step, report->step);
    (absl::IsDeadlineExceeded(report->error) ? overdue : broken).Update(report->error);
  }
  if (!silent.empty()) {
    return RunError(NameRanks(silent), " stopped answering ", During(step),
                    ": dead, suspended, or cut off from the network");
  }
  if (!overdue.ok() && !busy.empty()) {
    return RunError(NameRanks(busy), " hung ", During(step), ": ", overdue.message());
  }
  broken.Update(overdue);
  return RunError("the ranks lost contact ", During(step),
                  ", though all are alive: ", broken.message());
}

std::string NameRanks(const std::vector<int>& ranks) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names(std::min(ranks.size(), kMostNamed));
  for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat(ranks[i]);
  if (ranks.size() > kMostNamed) names.push_back(absl::StrCat(ranks.size() - kMostNamed, " more"));
  return absl::StrCat(ranks.size() == 1 ? "rank " : "ranks ", ListOf(names, "and"));
}

std::string During(int64_t step) {
  return step == 0 ? "while starting" : absl::StrCat("in step ", step);
}

}  // namespace keel
