// Opens a data file as one piece of UTF-8 text, whatever its compression and encoding.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Copies of a TextFile share its text.
struct TextFile {
  // Maps the file. If it is compressed or UTF-16, it is first converted into an unlinked temporary
  // file. An error names other kinds of file, such as zip archives. Whether the text is valid UTF-8
  // is checked later, one row at a time.
  static absl::StatusOr<TextFile> Open(const fs::path& path);

  // Returns "FILE:LINE" for the start of `part`, which is a view into `text`. It counts lines from
  // the top of the file, so it is only meant for error messages.
  std::string PlaceOf(std::string_view part) const;

  fs::path path;
  MappedFile mapping;
  std::string_view text;  // In `mapping`, after any byte-order mark.
};

}  // namespace keel
