// Rewards a response that matches a regular expression from the config.

#include "framework/core/base/regex.h"

#include "rewards/answers.h"

namespace keel {
namespace {

class RegexMatch : public CompletionReward {
 public:
  explicit RegexMatch(Options& options) {
    const std::string pattern = options.String(
        "pattern", "", "The regular expression to search the response for, in Perl's syntax");
    key_ = options.String(
        "answer_key", "",
        "If this is set, the first group of the last match must also equal the row's answer under "
        "this key. A pattern without a group is compared whole");
    regex_ = Regex::Compile(pattern);
    if (pattern.empty()) options.Refuse("pattern", "is missing");
    if (!regex_.ok())
      options.Refuse("pattern", absl::StrCat("is wrong: ", regex_.status().message()));
  }

  absl::Status CheckRow(const PromptRow& row) override {
    return key_.empty() ? absl::OkStatus() : AnswersOf(row, key_).status();
  }

  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    const std::string text = completion.text.value_or("");
    KEEL_ASSIGN_OR_RETURN(const std::optional<Regex::Groups> groups, regex_->FindLast(text));
    if (!groups || key_.empty()) return groups ? 1 : 0;
    KEEL_ASSIGN_OR_RETURN(const std::vector<std::string> answers, AnswersOf(completion.row, key_));
    return IsAnAnswer((*groups)[groups->size() > 1 ? 1 : 0], answers) ? 1 : 0;
  }

 private:
  std::string key_;
  absl::StatusOr<Regex> regex_;
};
KEEL_REGISTER_REWARD("regex", RegexMatch, "1 if a regular expression matches in the response");

}  // namespace
}  // namespace keel
