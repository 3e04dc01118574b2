// Checks a downloaded file against its ETag, which on the hub is a hash of the file's contents.
#pragma once

#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns false if `etag` is a hash and the file does not have it. 64 hexadecimal digits are a
// SHA-256, as the hub gives for Git LFS files. 40 digits are git's blob id, as the hub gives for
// other files, or else a plain SHA-1, as a mirror may give. Any other ETag matches every file.
absl::StatusOr<bool> MatchesEtag(const fs::path& path, std::string_view etag);

}  // namespace keel
