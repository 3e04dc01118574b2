// Likely causes of a parser's complaint that both JSON formats know. Each follows the complaint.
#pragma once

#include <string_view>

#include <absl/strings/match.h>

namespace keel {

inline constexpr std::string_view kCodePageHint =
    ". The text may be Windows-1252 or another code page. Save the file as UTF-8";
inline bool BlamesEncoding(std::string_view complaint) {
  return absl::StrContains(complaint, "UTF-8");
}

inline constexpr std::string_view kNotFiniteHint =
    ". JSON has no NaN or Infinity; if a value is one, write null";
inline bool MentionsNotFinite(std::string_view row) {
  return absl::StrContains(row, "NaN") || absl::StrContains(row, "Infinity");
}

}  // namespace keel
