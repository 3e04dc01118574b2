// The progress of one download, on standard error.
#pragma once

#include <cstdint>
#include <string>

namespace keel {

// Writes one line at the start. On a terminal a bar runs below it, until destruction.
class DownloadProgress {
 public:
  DownloadProgress(const std::string& name, int64_t total_bytes);
  DownloadProgress(const DownloadProgress&) = delete;
  DownloadProgress& operator=(const DownloadProgress&) = delete;
  ~DownloadProgress();

  void Show(int64_t done_bytes);

 private:
  int64_t total_bytes_;
  bool has_bar_;
  int shown_percent_ = -1;
};

}  // namespace keel
