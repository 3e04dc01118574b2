// Rewards a response whose final number is that of the row's answer, as GSM8K is scored.

#include <algorithm>
#include <cstdlib>

#include <absl/strings/str_replace.h>

#include "framework/core/base/regex.h"
#include "rewards/answers.h"

namespace keel {
namespace {

// The groups are a minus sign, a number and a denominator. A hyphen after a word or a number, as in
// "10-4", is no sign.
constexpr std::string_view kNumberPattern =
    R"(((?<![\w)])[-\x{2212}]\p{Sc}?)?)"
    R"(((?:(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+))"
    R"((?:[eE][-+]?[0-9]+)?)(?:/([1-9][0-9]*))?)";

// A long double holds every 64-bit integer exactly.
absl::StatusOr<std::optional<long double>> LastNumberIn(std::string_view text) {
  static const Regex* const number = new Regex(*Regex::Compile(kNumberPattern));
  KEEL_ASSIGN_OR_RETURN(const std::optional<Regex::Groups> groups, number->FindLast(text));
  if (!groups) return std::nullopt;
  const auto parse = [](std::string_view digits) {
    return std::strtold(absl::StrReplaceAll(digits, {{",", ""}}).c_str(), nullptr);
  };
  const long double size = parse((*groups)[2]) / ((*groups)[3].empty() ? 1 : parse((*groups)[3]));
  return (*groups)[1].empty() ? size : -size;
}

class NumberMatch : public CompletionReward {
 public:
  explicit NumberMatch(Options& options)
      : key_(options.String("answer_key", "answer", kAnswerKeyHelp)) {}

  absl::Status CheckRow(const PromptRow& row) override { return RightNumbers(row).status(); }

  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    KEEL_ASSIGN_OR_RETURN(const std::vector<long double> right, RightNumbers(completion.row));
    KEEL_ASSIGN_OR_RETURN(const auto given, LastNumberIn(completion.text.value_or("")));
    return given && std::ranges::count(right, *given) > 0 ? 1 : 0;
  }

 private:
  absl::StatusOr<std::vector<long double>> RightNumbers(const PromptRow& row) const {
    KEEL_ASSIGN_OR_RETURN(const std::vector<std::string> answers, AnswersOf(row, key_));
    std::vector<long double> numbers;
    for (const std::string& answer : answers) {
      KEEL_ASSIGN_OR_RETURN(const auto number, LastNumberIn(answer));
      if (!number) return InputError(Quoted(key_), " has no number: it is ", Quoted(answer));
      numbers.push_back(*number);
    }
    return numbers;
  }

  std::string key_;
};
KEEL_REGISTER_REWARD("number_match", NumberMatch,
                     "1 if the response's last number equals the last number of the row's answer");

}  // namespace
}  // namespace keel
