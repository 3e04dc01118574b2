// One file's bytes, from a URL to the disk.
#pragma once

#include <cstdint>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/http.h"

namespace keel {

struct Download {
  std::string url;
  std::string name;  // For messages.
  int64_t size = 0;
};

// Completes the file at `destination`, which may hold the start of it. What has arrived stays there
// after a failure.
absl::Status Complete(const Download& download, const fs::path& destination, HttpClient& http);

}  // namespace keel
