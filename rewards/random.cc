// A reward that teaches nothing. It is a baseline for experiments, and it gives `keel verify`
// gradients to compare where a model never earns the real reward.

#include "framework/core/base/random.h"

#include "framework/runtime/rewards/reward.h"

namespace keel {
namespace {

class RandomReward : public CompletionReward {
 public:
  bool needs_text() const override { return false; }

  absl::StatusOr<double> ScoreOne(const Completion& completion) const override {
    RandomStream stream(0, "random reward");
    for (const TokenSpan part : {completion.prompt_ids, completion.ids}) {
      for (const TokenId id : part) stream = stream.Branch(id);
    }
    return stream.Uniform(0);
  }
};
KEEL_REGISTER_REWARD("random", RandomReward,
                     "A number in (0, 1] that is a hash of the prompt's and the response's tokens");

}  // namespace
}  // namespace keel
