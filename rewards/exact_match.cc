// Rewards a response that is the row's answer and nothing else.

#include "rewards/answers.h"

namespace keel {
namespace {

class ExactMatch : public CompletionReward {
 public:
  explicit ExactMatch(Options& options)
      : key_(options.String("answer_key", "answer", kAnswerKeyHelp)) {}

  absl::Status CheckRow(const PromptRow& row) override { return AnswersOf(row, key_).status(); }

  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    KEEL_ASSIGN_OR_RETURN(const std::vector<std::string> answers, AnswersOf(completion.row, key_));
    return IsAnAnswer(completion.text.value_or(""), answers) ? 1 : 0;
  }

 private:
  std::string key_;
};
KEEL_REGISTER_REWARD("exact_match", ExactMatch,
                     "1 if the response is the row's answer, apart from white space around them");

}  // namespace
}  // namespace keel
