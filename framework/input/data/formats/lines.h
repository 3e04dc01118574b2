// Splits text into lines, whichever way they end.
#pragma once

#include <string>
#include <string_view>

#include "framework/core/base/status.h"

namespace keel {

// Removes a line from `rest`, and returns it without its end, which is LF, CRLF or CR.
std::string_view TakeLine(std::string_view& rest);

bool IsBlank(std::string_view text);

// `text` with LF for each line end, or an error if it is not UTF-8.
absl::StatusOr<std::string> CleanText(std::string_view text);

}  // namespace keel
