// Unpacks gzip, a chunk at a time.
#pragma once

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Appends all members of `input` to `out`. `path` names the file in errors.
absl::Status Gunzip(const fs::path& path, const MappedFile& input, OutputFile& out);

}  // namespace keel
