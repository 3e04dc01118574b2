#include "framework/output/loggers/best_effort_logger.h"

#include <utility>

#include <absl/strings/str_format.h>

#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"

namespace keel {

absl::Status BestEffortLogger::Open(const Run& run) {
  working_ = PassesOrWarns(Start(run));
  return absl::OkStatus();
}

absl::Status BestEffortLogger::Log(const Metrics& metrics) {
  working_ = working_ && PassesOrWarns(Send(metrics));
  return absl::OkStatus();
}

void BestEffortLogger::Close() {
  if (std::exchange(working_, false)) PassesOrWarns(Finish());
}

absl::Status BestEffortLogger::Sync() {
  working_ = working_ && PassesOrWarns(Store());
  return absl::OkStatus();
}

void BestEffortLogger::Tell(std::string_view label, std::string_view text) {
  StatusLine line(stderr);
  line.Show("", 0, "");  // Takes over the last line, so that Print erases it.
  line.Print(Labelled(label, text));
}

bool BestEffortLogger::PassesOrWarns(const absl::Status& status) const {
  if (status.ok()) return true;
  Tell("warning", absl::StrCat("going on without the ", name_, " logger: ", status.message()));
  return false;
}

}  // namespace keel
