// The clipped value loss that trains PPO's critic, which is a scalar head on the policy's own
// layers.

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

class ValueLoss : public TokenLoss {
 public:
  explicit ValueLoss(Options& options)
      : clip_(options.Positive("clip", 0.5,
                               "A value gets no gradient for moving further than this from its "
                               "value at the start of the round")),
        average_(Average::Read(options)) {}

  Needs needs() const override {
    return {.responses = Responses::kGroup,
            .columns = {{"returns", Per::kToken}, {"old_values", Per::kToken}},
            .scalar_head = ScalarHead::kBeforeToken};
  }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor value = in.scalar();
    const at::Tensor old_value = in.column("old_values");
    const at::Tensor error = (value - in.column("returns")).square();
    const at::Tensor clipped_error =
        (value.clamp(old_value - clip_, old_value + clip_) - in.column("returns")).square();
    const at::Tensor clipped = clipped_error > error;
    out.Minimize("value_loss", PerToken(at::where(clipped, clipped_error, error) / 2, average_));
    out.Report("clip_fraction", PerToken(clipped));
    out.Report("mean_value", PerToken(value));
  }

 private:
  double clip_;
  Average average_;
};
KEEL_REGISTER_LOSS("value", ValueLoss,
                   "The clipped squared error of PPO's critic against its returns");

}  // namespace
}  // namespace keel
