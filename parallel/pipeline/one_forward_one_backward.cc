// 1F1B (Narayanan et al., 2021): after a few warm-up forward passes, each stage alternates one
// forward pass with one backward pass, so it holds the activations of only a few micro-batches.
// Interleaving gives each stage several smaller chunks, which shrinks the pipeline bubble.

#include <algorithm>

#include "framework/core/base/range.h"
#include "framework/core/registry/registry.h"
#include "parallel/pipeline/timetable.h"

namespace keel {
namespace {

class OneForwardOneBackward : public Schedule {
 public:
  void Run(Stage& stage) const override {
    const int stages = stage.pipeline().size();
    std::vector<std::vector<Pass>> orders(stages);
    for (int index = 0; index < stages; ++index) {
      orders[index] = Order(index, stages, stage.micro_batches());
      if (!stage.trains())
        std::erase_if(orders[index], [](const Pass& pass) { return pass.backward; });
    }
    RunInOrder(orders, stages * chunks_per_stage(), stage);
  }

 private:
  // Micro-batches go through a stage's chunks in rounds of `stages` micro-batches. The last round
  // is padded with dummies whose passes are then dropped, so any number of micro-batches works.
  std::vector<Pass> Order(int stage, int stages, int64_t micro_batches) const {
    const int chunks = chunks_per_stage();
    const int64_t passes = DivideRoundingUp(micro_batches, stages) * stages * chunks;
    const int later_stages = stages - 1 - stage;
    const int64_t warmup = chunks == 1 ? later_stages : 2 * later_stages + (chunks - 1) * stages;

    std::vector<Pass> order;
    const auto add = [&](int64_t index, bool backward) {
      const int64_t micro_batch = index / (stages * chunks) * stages + index % stages;
      const auto turn = static_cast<int>(index / stages % chunks);
      const int chunk = (backward ? chunks - 1 - turn : turn) * stages + stage;
      if (micro_batch < micro_batches) order.push_back({{micro_batch, chunk}, backward});
    };
    for (int64_t index = 0; index < passes + warmup; ++index) {
      if (index < passes) add(index, /*backward=*/false);
      if (index >= warmup) add(index - warmup, /*backward=*/true);
    }
    return order;
  }
};
KEEL_REGISTER(Schedule, "1f1b", OneForwardOneBackward,
              "Each pipeline stage alternates one forward pass with one backward pass");

class Interleaved : public OneForwardOneBackward {
 public:
  explicit Interleaved(Options& options)
      : chunks_(static_cast<int>(
            options.Int("chunks_per_stage", 2, {.min = 2, .max = 1024},
                        "How many chunks of consecutive layers each pipeline stage holds"))) {}

  int chunks_per_stage() const override { return chunks_; }

 private:
  int chunks_;
};
KEEL_REGISTER(Schedule, "interleaved", Interleaved,
              "1F1B with several chunks of layers on each stage, for a smaller pipeline bubble");

}  // namespace
}  // namespace keel
