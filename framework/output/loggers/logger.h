// The extension point for where metrics go.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/loggers/metrics.h"

namespace keel {

// Only the first rank opens and uses its loggers.
class Logger {
 public:
  static constexpr std::string_view kKind = "logger";

  struct Run {
    fs::path folder;
    int64_t steps = 0;
    // Above 1 when the run resumes, and above `steps` if none is left. This step and later ones may
    // have been logged before the run stopped.
    int64_t first_step = 1;
  };

  virtual ~Logger() = default;

  virtual absl::Status Open(const Run& run) = 0;
  virtual absl::Status Log(const Metrics& metrics) = 0;
  // Called as an evaluation works through its micro-batches.
  virtual void Evaluating(int64_t /*done*/, int64_t /*total*/) {}
  // Called once the steps are over, also if they failed. It may wait, but only for a bounded time.
  virtual void Close() {}
  // Called before each checkpoint. What was logged is on the disk when it returns.
  virtual absl::Status Sync() { return absl::OkStatus(); }
};

inline constexpr std::string_view kMetricsFile = "metrics.jsonl";

}  // namespace keel
