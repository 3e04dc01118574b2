// A logger whose failure is no reason to stop training.
#pragma once

#include <string>
#include <string_view>

#include "framework/output/loggers/logger.h"

namespace keel {

// Subclasses implement Start, Send, Store and Finish in place of Open, Log, Sync and Close. The
// first error from any of them becomes a warning on standard error, and none is called again.
class BestEffortLogger : public Logger {
 public:
  absl::Status Open(const Run& run) final;
  absl::Status Log(const Metrics& metrics) final;
  void Close() final;
  absl::Status Sync() final;

 protected:
  explicit BestEffortLogger(std::string_view name) : name_(name) {}

  // Prints a line on standard error, above any progress bar.
  static void Tell(std::string_view label, std::string_view text);

 private:
  virtual absl::Status Start(const Run& run) = 0;
  virtual absl::Status Send(const Metrics& metrics) = 0;
  virtual absl::Status Store() { return absl::OkStatus(); }
  virtual absl::Status Finish() { return absl::OkStatus(); }

  bool PassesOrWarns(const absl::Status& status) const;

  std::string name_;
  bool working_ = false;
};

}  // namespace keel
