// The progress of one download, on standard error.
#pragma once

#include <cstdint>
#include <string>

#include <absl/time/time.h>

namespace keel {

// Writes one line at the start. On a terminal a bar runs below it, until destruction; a log gets
// another line now and then.
class DownloadProgress {
 public:
  DownloadProgress(std::string name, int64_t held_bytes, int64_t total_bytes);
  DownloadProgress(const DownloadProgress&) = delete;
  DownloadProgress& operator=(const DownloadProgress&) = delete;
  ~DownloadProgress();

  void Show(int64_t done_bytes);

 private:
  void WriteLine(int64_t done_bytes);

  std::string name_;
  int64_t total_bytes_;
  bool has_bar_;
  int shown_percent_ = -1;
  absl::Time last_line_;
};

}  // namespace keel
