// Progress on standard output: a bar on a terminal, a line for each logged step elsewhere.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include <absl/strings/str_format.h>

#include "framework/core/base/status_line.h"
#include "framework/core/registry/registry.h"
#include "framework/output/loggers/logger.h"

namespace keel {
namespace {

using Clock = std::chrono::steady_clock;

std::string Duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return absl::StrFormat("%d:%02d", whole / 60, whole % 60);
  return absl::StrFormat("%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
}

// The sign of a NaN means nothing.
std::string Fixed(double value) {
  return std::isnan(value) ? "nan" : absl::StrFormat("%.4f", value);
}

// Formats the metrics whose keys start with `prefix`. It leaves out perf/ keys, nested eval/ keys,
// counts, and a term that merely repeats the loss.
std::string Describe(const Metrics& metrics, std::string_view prefix) {
  constexpr std::array<std::string_view, 4> kLeftOut = {"step", "loss_max", "examples", "tokens"};
  const auto& entries = metrics.entries();
  std::string text;
  std::optional<double> loss;
  for (const auto& [key, value] : entries) {
    if (!key.starts_with(prefix) || IsPerformanceKey(key)) continue;
    const std::string name = key.substr(prefix.size());
    if (name.starts_with("eval/") || std::ranges::count(kLeftOut, name) > 0) continue;
    if (key == "skipped" || key == "stopped_early") continue;
    const std::optional<double> before = std::exchange(loss, std::nullopt);
    if (before && (*before == value || (std::isnan(*before) && std::isnan(value)))) continue;
    if (name == "loss") loss = value;
    if (key == kWeightsDigestKey) {
      absl::StrAppendFormat(&text, "  %s %.0f", name, value);
      continue;
    }
    absl::StrAppend(&text, "  ", name, " ",
                    name == "lr" ? absl::StrFormat("%.2e", value) : Fixed(value));
  }
  return text;
}

class ConsoleLogger : public Logger {
 public:
  absl::Status Open(const Run& run) override {
    steps_ = run.steps;
    first_step_ = run.first_step;
    start_ = Clock::now();
    return absl::OkStatus();
  }

  absl::Status Log(const Metrics& metrics) override {
    const auto step = static_cast<int64_t>(metrics.At("step"));
    const std::string total = absl::StrCat(steps_);
    const std::string label = absl::StrFormat("step %*d/%s", total.size(), step, total);
    const std::string evaluation = absl::StrFormat(
        "%*s%s", label.size(), step == 0 ? "eval at 0" : "eval", Describe(metrics, "eval/"));
    if (step == 0) {
      line_.Print(evaluation);
      start_ = Clock::now();
      return absl::OkStatus();
    }
    const double done = static_cast<double>(step) / static_cast<double>(steps_);
    const std::string pace =
        absl::StrCat(WithCommas(std::llround(metrics.At("perf/tokens_per_second"))), " tokens/s  ",
                     Duration(SecondsLeftAfter(step)), " left");

    const bool skipped = metrics.Find("skipped").value_or(0) > 0;
    const std::string line = absl::StrCat(label, skipped ? "  skipped" : "", Describe(metrics, ""));
    const bool evaluated = metrics.Find("eval/loss") || metrics.Find("eval/response_length");
    if (!line_.on_terminal()) {
      line_.Print(absl::StrCat(line, "  ", pace));
    } else if (!logged_ || evaluated || skipped || step == steps_) {
      line_.Print(line);
    }
    logged_ = true;
    if (evaluated) line_.Print(evaluation);
    if (step < steps_ && !metrics.Find("stopped_early")) {
      line_.Show(label, done, absl::StrCat("loss ", Fixed(metrics.At("loss")), "  ", pace));
    }
    return absl::OkStatus();
  }

  void Evaluating(int64_t done, int64_t total) override {
    line_.ShowCount("evaluating", done, total);
  }

 private:
  double SecondsLeftAfter(int64_t step) const {
    const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
    return elapsed / static_cast<double>(step - first_step_ + 1) *
           static_cast<double>(steps_ - step);
  }

  StatusLine line_{stdout};
  int64_t steps_ = 1;
  int64_t first_step_ = 1;
  Clock::time_point start_;
  bool logged_ = false;
};
KEEL_REGISTER(Logger, "console", ConsoleLogger,
              "Prints a progress bar on a terminal, and otherwise a line for each logged step");

}  // namespace
}  // namespace keel
