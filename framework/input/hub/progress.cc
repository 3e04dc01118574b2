#include "framework/input/hub/progress.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

constexpr absl::Duration kTimeBetweenLines = absl::Seconds(15);

}  // namespace

DownloadProgress::DownloadProgress(std::string name, int64_t held_bytes, int64_t total_bytes)
    : name_(std::move(name)),
      total_bytes_(total_bytes),
      has_bar_(total_bytes > 0 && isatty(STDERR_FILENO) != 0) {
  WriteLine(held_bytes);
}

DownloadProgress::~DownloadProgress() {
  if (has_bar_) absl::FPrintF(stderr, "\r\033[K");
}

void DownloadProgress::Show(int64_t done_bytes) {
  if (!has_bar_) {
    if (absl::Now() - last_line_ >= kTimeBetweenLines) WriteLine(done_bytes);
    return;
  }
  const auto percent = static_cast<int>(100 * done_bytes / total_bytes_);
  if (percent == shown_percent_) return;
  shown_percent_ = percent;
  absl::FPrintF(stderr, "\r[%-50s] %3d%%", std::string(percent / 2, '#'), percent);
}

void DownloadProgress::WriteLine(int64_t done_bytes) {
  const std::string done =
      done_bytes == 0 ? "" : HumanBytes(static_cast<double>(done_bytes)) + " of ";
  absl::FPrintF(stderr, "Downloading %s (%s%s)\n", name_, done,
                HumanBytes(static_cast<double>(total_bytes_)));
  last_line_ = absl::Now();
}

}  // namespace keel
