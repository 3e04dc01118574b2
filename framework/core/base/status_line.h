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

  // Elsewhere, Show does nothing.
  bool on_terminal() const { return on_terminal_; }

  // Draws "label [=====>    ] details", cut to the terminal's width.
  void Show(std::string_view label, double fraction, std::string_view details);
  void ShowCount(std::string_view label, int64_t done, int64_t total);
  // Prints a line that stays.
  void Print(std::string_view line);
  void Clear();

 private:
  void Write(std::string_view text);

  std::FILE* stream_;
  bool on_terminal_;
  bool shown_ = false;
};

// A line for the user, such as "warning    TEXT", whose text starts in the same column whatever the
// label is. Control characters in the text are escaped.
std::string Labelled(std::string_view label, std::string_view text);

// Whether `stream` is a terminal that understands escape codes.
bool IsTerminal(std::FILE* stream);

}  // namespace keel
