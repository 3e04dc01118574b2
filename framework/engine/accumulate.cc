// Gradient accumulation, which is the schedule of a pipeline with one stage.

#include "framework/engine/schedule.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

class Accumulate : public Schedule {
 public:
  void Run(Stage& stage) const override {
    for (int64_t i = 0; i < stage.micro_batches(); ++i) {
      stage.Forward(i);
      if (stage.trains()) stage.Backward(i);
    }
  }
};
KEEL_REGISTER(Schedule, "accumulate", Accumulate, "One micro-batch after another, on one stage");

}  // namespace
}  // namespace keel
