// The extension point for sending metrics somewhere, such as the console or TensorBoard.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/loggers/metrics.h"

namespace keel {

// Only rank 0 opens and uses its loggers.
class Logger {
 public:
  static constexpr std::string_view kKind = "logger";

  struct Run {
    fs::path folder;
    int64_t steps = 0;
    // The first step that will run. It is above 1 when the run resumes, and above `steps` if no
    // step is left. This step and later ones may already have been logged before the run stopped.
    int64_t first_step = 1;
  };

  virtual ~Logger() = default;

  // Called once, before the first step.
  virtual absl::Status Open(const Run& run) = 0;
  // Called for each logged step. With trainer.eval_at_start, step 0 comes first, and has only eval/
  // keys. An error from Open, Log or Sync stops the run.
  virtual absl::Status Log(const Metrics& metrics) = 0;
  // Called as an evaluation works through its micro-batches.
  virtual void Evaluating(int64_t /*done*/, int64_t /*total*/) {}
  // Called when training ends, even if it failed. It may block, but only for a bounded time.
  virtual void Close() {}
  // Called before each checkpoint. Everything logged so far must be on disk when it returns.
  virtual absl::Status Sync() { return absl::OkStatus(); }
};

inline constexpr std::string_view kMetricsFile = "metrics.jsonl";

}  // namespace keel
