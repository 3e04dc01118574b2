// The one place where bytes become text. A file's byte-order mark names its encoding, and a file
// without one is UTF-8. No encoding is ever guessed from the contents.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Receives a stream one piece at a time. A piece is valid only during the call.
using ByteSink = absl::FunctionRef<absl::Status(std::string_view piece)>;

// Passes the text that `bytes` encode to `sink`, as UTF-8 and without the byte-order mark. `path`
// names the file in errors. Text that is UTF-8 already is passed on unchecked, so that its reader
// can report a bad byte together with its line.
absl::Status DecodeText(std::string_view bytes, const fs::path& path, ByteSink sink);

// Whether `bytes` are in another encoding than UTF-8. If not, AsUtf8Text reads them without a copy.
bool NeedsDecoding(std::string_view bytes);

// The offset of the first byte that starts no valid UTF-8 character, if there is one.
std::optional<size_t> FindBrokenUtf8(std::string_view text);

}  // namespace keel
