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

  // Whether the error arose on this rank, which makes it the root cause whatever the others report.
  bool is_cause() const;

  int64_t step = 0;      // 0 before the first step.
  bool waiting = false;  // Whether the rank was waiting for other ranks.
  // Aborted if a connection broke, DeadlineExceeded if a time limit passed, OK if it has no error.
  absl::Status error;
};

// Marks an error that all ranks share, so that Diagnose does not blame one rank for it.
inline absl::Status OfAllRanks(const absl::Status& error) {
  return absl::FailedPreconditionError(error.message());
}

// Returns an error that names the ranks at fault. `reports` has an entry for each rank, which is
// nullopt if the rank did not answer.
absl::Status Diagnose(const std::vector<std::optional<RankReport>>& reports);

// Returns text such as "rank 1" or "ranks 1 and 2". A long list is cut short.
std::string NameRanks(const std::vector<int>& ranks);

// Returns text such as "in step 7", or "while starting" for step 0.
std::string During(int64_t step);

}  // namespace keel
