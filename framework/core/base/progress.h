// How far a task has come, on standard error: a bar on a terminal, and elsewhere a line now and
// then. A quick task shows nothing.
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
