// Streams the contents of a file that is compressed with gzip or zstd.
#pragma once

#include <string_view>

#include "framework/core/base/encoding.h"
#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Whether `bytes` start as gzip or zstd data does. The file's name plays no part.
bool IsCompressed(std::string_view bytes);

// Passes the contents of the compressed `bytes` to `sink`, at most a mebibyte at a time. The data
// may have several members, as `cat a.gz b.gz` makes. It is an input error that names `path` if the
// data is cut short or fails its checksum.
absl::Status Decompress(std::string_view bytes, const fs::path& path, ByteSink sink);

}  // namespace keel
