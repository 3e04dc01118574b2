// The jsonl logger, which appends a line to metrics.jsonl for each logged step, without buffering.

#include <optional>

#include "framework/core/registry/registry.h"
#include "framework/output/loggers/logger.h"

namespace keel {
namespace {

class JsonlLogger : public Logger {
 public:
  absl::Status Open(const Run& run) override {
    // When a run resumes, the file has already been cut back to the checkpoint.
    const auto open = run.first_step > 1 ? OutputFile::Extend : OutputFile::Create;
    KEEL_ASSIGN_OR_RETURN(file_, open(run.folder / kMetricsFile));
    return absl::OkStatus();
  }

  absl::Status Log(const Metrics& metrics) override {
    if (!file_) return RunError("the jsonl logger is not open");
    return file_->Append(metrics.ToJson() + "\n");
  }

  absl::Status Sync() override { return file_ ? file_->Sync() : absl::OkStatus(); }

 private:
  std::optional<OutputFile> file_;
};
KEEL_REGISTER(Logger, "jsonl", JsonlLogger,
              "Writes every metric at full precision to metrics.jsonl in the run folder");

}  // namespace
}  // namespace keel
