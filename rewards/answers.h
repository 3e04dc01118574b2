// Reads the right answer from a row, for the rewards that compare a response with one.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>

#include "framework/runtime/rewards/reward.h"

namespace keel {

inline constexpr std::string_view kAnswerKeyHelp =
    "The key under which a row holds its right answer: a text, a number, or a list of those of "
    "which any is right. A dotted path, such as reward_model.ground_truth, reaches into an object";

// Returns each right answer as text.
inline absl::StatusOr<std::vector<std::string>> AnswersOf(const PromptRow& row,
                                                          const std::string& key) {
  KEEL_ASSIGN_OR_RETURN(const Json given, row.Get(key, "set by the reward's answer_key"));
  std::vector<std::string> answers;
  for (const Json& each : given.is_array() ? given : Json::array({given})) {
    if (!each.is_string() && !each.is_number() && !each.is_boolean())
      return InputError(Quoted(key), " must be a text, a number, or a list of those");
    answers.push_back(each.is_string() ? each.get<std::string>() : each.dump());
  }
  if (answers.empty()) return InputError(Quoted(key), " is an empty list");
  return answers;
}

// Whether `text` is one of the answers, apart from white space around them.
inline bool IsAnAnswer(std::string_view text, const std::vector<std::string>& answers) {
  return std::ranges::any_of(answers, [&](const std::string& answer) {
    return absl::StripAsciiWhitespace(answer) == absl::StripAsciiWhitespace(text);
  });
}

}  // namespace keel
