// Reasoning that is written inside a message's text, as "<think>REASONING</think>ANSWER".
#pragma once

#include <optional>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

namespace keel {

inline constexpr std::string_view kReasoningStart = "<think>";
inline constexpr std::string_view kReasoningEnd = "</think>";

// Views into a text, without the tags and the white space around them.
struct ReasonedAnswer {
  std::string_view reasoning;
  std::string_view answer;
};

// Returns nullopt unless `text` starts with a whole block of reasoning.
inline std::optional<ReasonedAnswer> SplitReasoning(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, kReasoningStart)) return std::nullopt;
  const size_t end = text.find(kReasoningEnd);
  if (end == std::string_view::npos) return std::nullopt;
  return ReasonedAnswer{absl::StripAsciiWhitespace(text.substr(0, end)),
                        absl::StripLeadingAsciiWhitespace(text.substr(end + kReasoningEnd.size()))};
}

}  // namespace keel
