// Gradient accumulation, which is the schedule of a pipeline with one stage.

#include "framework/core/registry/registry.h"
#include "framework/training/engine/schedule.h"

namespace keel {
namespace {

class Accumulate : public Schedule {
 public:
  bool Supports(const Layout& layout) const override { return layout.size.pp == 1; }

  void Run(Stage& stage) const override {
    for (int64_t i = 0; i < stage.micro_batches(); ++i) {
      stage.Forward({.micro_batch = i}, {});
      if (stage.trains()) stage.Backward({.micro_batch = i}, {});
    }
  }
};
KEEL_REGISTER(Schedule, "accumulate", Accumulate,
              "Gradient accumulation: runs one micro-batch after another, without a pipeline");

}  // namespace
}  // namespace keel
