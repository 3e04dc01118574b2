#include "framework/input/data/formats/lines.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "framework/core/base/encoding.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

// Searches a little at a time, so that a file with only CR is not searched to its end for an LF.
size_t FindLineEnd(std::string_view text) {
  constexpr size_t kStep = 1024;
  for (size_t start = 0; start < text.size(); start += kStep) {
    const std::string_view part = text.substr(start, kStep);
    const size_t lf = part.find('\n');
    const size_t end = std::min(lf, part.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return text.size();
}

}  // namespace

std::string_view TakeLine(std::string_view& rest) {
  const std::string_view line = rest.substr(0, FindLineEnd(rest));
  rest.remove_prefix(line.size());
  if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

bool IsBlank(std::string_view text) { return absl::StripLeadingAsciiWhitespace(text).empty(); }

absl::StatusOr<std::string> CleanText(std::string_view text) {
  if (const std::optional<size_t> at = FindBrokenUtf8(text)) {
    constexpr size_t kShown = 20;
    return InputError("the text is not UTF-8 at ", Quoted(text.substr(*at, kShown)),
                      "; it may be Windows-1252 or another code page. Save the file as UTF-8");
  }
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace keel
