// A penalty for each token past a length, as in DAPO's soft overlong punishment (Yu et al., 2025).

#include <algorithm>

#include "framework/runtime/rewards/reward.h"

namespace keel {
namespace {

class LengthPenalty : public CompletionReward {
 public:
  explicit LengthPenalty(Options& options)
      : free_tokens_(options.Int("free_tokens", 0, {.min = 0},
                                 "The number of a response's tokens that cost nothing")),
        per_token_(options.Positive("per_token", 0.001,
                                    "The penalty for each token beyond free_tokens")) {}

  bool needs_text() const override { return false; }

  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    return per_token_ *
           static_cast<double>(std::min<int64_t>(free_tokens_ - std::ssize(completion.ids), 0));
  }

 private:
  int64_t free_tokens_;
  double per_token_;
};
KEEL_REGISTER_REWARD("length_penalty", LengthPenalty,
                     "A negative reward that grows with the response's number of tokens");

}  // namespace
}  // namespace keel
