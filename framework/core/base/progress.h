// Shows a task's progress on standard error: as a bar on a terminal, and otherwise as a line every
// ten seconds. A task that finishes quickly shows nothing.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "framework/core/base/status_line.h"

namespace keel {

class TaskProgress {
 public:
  explicit TaskProgress(std::string label) : label_(std::move(label)) {}

  void Show(double fraction, std::string_view details);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  StatusLine line_{stderr};
  Clock::duration pause_ = std::chrono::milliseconds(line_.on_terminal() ? 200 : 10'000);
  Clock::time_point due_ = Clock::now() + pause_;
};

}  // namespace keel
