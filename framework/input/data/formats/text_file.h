// The one place where the bytes of a data file become text.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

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

}  // namespace keel
