// Why a job failed, from what its ranks were doing at the time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

struct RankReport {
  static RankReport FromText(std::string_view text);
  std::string ToText() const;

  // Whether the error is this rank's own, and so the job's cause whatever the others say.
  bool is_cause() const;

  int64_t step = 0;      // 0 before the first.
  bool waiting = false;  // For other ranks.
  // Aborted if a connection broke, DeadlineExceeded if a time limit passed, OK if it has no error.
  absl::Status error;
};

// Marks an error that all ranks have alike, so that the verdict blames none of them for it.
inline absl::Status OfAllRanks(const absl::Status& error) {
  return absl::FailedPreconditionError(error.message());
}

// One report for each rank, or nothing where it gave none. The error names the ranks at fault.
absl::Status Diagnose(const std::vector<std::optional<RankReport>>& reports);

// "rank 1", "ranks 1 and 2"; a long list is cut short.
std::string NameRanks(const std::vector<int>& ranks);

// "in step 7", "while starting".
std::string During(int64_t step);

}  // namespace keel
