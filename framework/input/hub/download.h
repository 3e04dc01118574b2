// Downloads one file from a URL to disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/http.h"

namespace keel {

struct Download {
  std::string url;
  std::string name;             // The name shown in messages.
  std::optional<int64_t> size;  // If it is unknown, the response to the GET decides.
  std::string etag;             // If it is a hash, the file is checked against it.
};

// Downloads the file to `destination`, resuming from whatever that file already holds. After a
// failure the bytes received so far stay there, unless they are known to be wrong.
absl::Status Complete(const Download& download, const fs::path& destination, HttpClient& http);

}  // namespace keel
