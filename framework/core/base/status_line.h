// The last line of a terminal, redrawn in place.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace keel {

class StatusLine {
 public:
  explicit StatusLine(std::FILE* stream);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { Clear(); }

  // Whether the stream is a terminal. If it is not, Show and ShowCount do nothing.
  bool on_terminal() const { return on_terminal_; }

  // Draws "label [=====>    ] details", cut to the terminal's width.
  void Show(std::string_view label, double fraction, std::string_view details);
  void ShowCount(std::string_view label, int64_t done, int64_t total);
  // Erases the status line and prints a permanent line in its place.
  void Print(std::string_view line);
  void Clear();

 private:
  void Write(std::string_view text);

  std::FILE* stream_;
  bool on_terminal_;
  bool shown_ = false;
};

// Formats a line for the user, such as "warning    TEXT". The label is padded so that texts line
// up. Control characters in the text are escaped.
std::string Labelled(std::string_view label, std::string_view text);

// Whether `stream` is a terminal that understands escape codes.
bool IsTerminal(std::FILE* stream);

}  // namespace keel
