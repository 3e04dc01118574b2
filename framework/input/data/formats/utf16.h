// Converts UTF-16 to UTF-8, a chunk at a time.
#pragma once

#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

bool StartsWithUtf16Mark(std::string_view bytes);

// Appends the text of `input`, which starts with such a byte-order mark, to `out`. `path` names the
// file in errors.
absl::Status ConvertUtf16(const fs::path& path, const MappedFile& input, OutputFile& out);

}  // namespace keel
