#include "framework/input/hub/names.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

namespace keel {

bool IsPlainName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= 200 && name.front() != '.' &&
         std::ranges::all_of(name, allowed);
}

bool IsPathWithinFolder(std::string_view path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  return std::ranges::none_of(parts, [](std::string_view part) {
    return part.empty() || part == "." || part == ".." || absl::StrContains(part, '\0');
  });
}

bool IsRepositoryId(std::string_view id) {
  const auto valid = [](std::string_view part) {
    return IsPlainName(part) && part.size() <= 96 && !part.starts_with('-') &&
           !part.ends_with('-') && !part.ends_with('.');
  };
  const std::vector<std::string_view> parts = absl::StrSplit(id, '/');
  return parts.size() <= 2 && std::ranges::all_of(parts, valid) && !absl::StrContains(id, "--") &&
         !absl::StrContains(id, "..");
}

bool IsCommit(std::string_view text) {
  return text.size() == 40 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string UrlEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace keel
