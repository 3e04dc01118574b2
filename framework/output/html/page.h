// The outer HTML of a report: its head and its style sheet.
#pragma once

#include <string>
#include <string_view>

namespace keel {

inline constexpr std::string_view kDoctype = "<!DOCTYPE html>";

// Escapes `text` for use in an HTML element or a quoted attribute.
std::string Escaped(std::string_view text);

// Returns a whole page. `title` is plain text and `body` is HTML. The page's content security
// policy forbids scripts and external resources.
std::string Page(std::string_view title, std::string_view body);

}  // namespace keel
