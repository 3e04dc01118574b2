// The frame of a report: its head and its style.
#pragma once

#include <string>
#include <string_view>

namespace keel {

inline constexpr std::string_view kDoctype = "<!DOCTYPE html>";

// `text` as HTML, for an element or a quoted attribute.
std::string Escaped(std::string_view text);

// `title` is text and `body` is HTML. The page forbids itself scripts and outside resources.
std::string Page(std::string_view title, std::string_view body);

}  // namespace keel
