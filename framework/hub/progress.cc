#include "framework/hub/progress.h"

#include <unistd.h>

#include <cstdio>

#include <absl/strings/str_format.h>

#include "framework/base/text.h"

namespace keel {

DownloadProgress::DownloadProgress(const std::string& name, int64_t total_bytes)
    : total_bytes_(total_bytes), has_bar_(total_bytes > 0 && isatty(STDERR_FILENO) != 0) {
  absl::FPrintF(stderr, "Downloading %s (%s)\n", name,
                HumanBytes(static_cast<double>(total_bytes)));
}

DownloadProgress::~DownloadProgress() {
  if (has_bar_) absl::FPrintF(stderr, "\r\033[K");
}

void DownloadProgress::Show(int64_t done_bytes) {
  if (!has_bar_) return;
  const auto percent = static_cast<int>(100 * done_bytes / total_bytes_);
  if (percent == shown_percent_) return;
  shown_percent_ = percent;
  absl::FPrintF(stderr, "\r[%-50s] %3d%%", std::string(percent / 2, '#'), percent);
}

}  // namespace keel
