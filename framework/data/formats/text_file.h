// The one place where the bytes of a data file become text.
#pragma once

#include <string>
#include <string_view>

#include "framework/base/files.h"
#include "framework/base/status.h"

namespace keel {

// Copies share the text.
struct TextFile {
  // Gzip is unpacked and UTF-16 converted, into a temporary file without a name. Other kinds of
  // file that are not text are refused by name. The text is not yet checked to be UTF-8.
  static absl::StatusOr<TextFile> Open(const fs::path& path);

  // "FILE:LINE" for the start of a part of `text`. It counts from the top, so it is for errors.
  std::string PlaceOf(std::string_view part) const;

  fs::path path;
  MappedFile mapping;
  std::string_view text;  // In `mapping`, after any byte-order mark.
};

// Removes a line from `rest`, and returns it without its end, which is LF, CRLF or CR.
std::string_view TakeLine(std::string_view& rest);

bool IsBlank(std::string_view text);

// `text` with LF for each line end, or an error if it is not UTF-8.
absl::StatusOr<std::string> CleanText(std::string_view text);

}  // namespace keel
