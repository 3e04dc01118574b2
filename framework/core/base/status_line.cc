#include "framework/core/base/status_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

std::string Labelled(std::string_view label, std::string_view text) {
  return absl::StrFormat("%-10s %s", label, Printable(text));
}

bool IsTerminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

StatusLine::StatusLine(std::FILE* stream) : stream_(stream), on_terminal_(IsTerminal(stream)) {}

void StatusLine::Show(std::string_view label, double fraction, std::string_view details) {
  if (!on_terminal_) return;
  winsize window{};
  const bool known = ioctl(fileno(stream_), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const int columns = (known ? window.ws_col : 80) - 1;
  const int width = std::clamp(columns - 64, 5, 30);
  std::string bar(static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * width), '=');
  bar += '>';
  bar.resize(width, ' ');
  const std::string line = absl::StrCat(label, " [", bar, "] ", details);
  Write(absl::StrCat(kEraseLine, line.substr(0, columns)));
  shown_ = true;
}

void StatusLine::ShowCount(std::string_view label, int64_t done, int64_t total) {
  Show(label, static_cast<double>(done) / static_cast<double>(total),
       absl::StrCat(done, "/", total));
}

void StatusLine::Print(std::string_view line) {
  Clear();
  Write(absl::StrCat(line, "\n"));
}

void StatusLine::Clear() {
  if (shown_) Write(kEraseLine);
  shown_ = false;
}

// Write errors are ignored: a console that has gone away is no reason to stop training.
void StatusLine::Write(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream_));
  static_cast<void>(std::fflush(stream_));
}

}  // namespace keel
