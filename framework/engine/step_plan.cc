#include "framework/engine/step_plan.h"

namespace keel {

StepPlan StepPlan::Of(const Batch& batch, Objective objective, const ModelShape& shape,
                      const ParallelState& state, int64_t micro_batch_tokens) {
  StepPlan plan = {.batch = batch, .objective = std::move(objective)};
  std::vector<double> costs;
  std::vector<int64_t> tokens;
  for (const Example& example : batch.examples()) {
    const Workload work = Workload::Of(example);
    plan.workload += work;
    costs.push_back(work.ForwardFlops(shape));
    tokens.push_back(work.tokens);
  }
  plan.examples_of_rank = Deal(costs, state.layout.size.dp);

  size_t most = 1;
  for (int rank = 0; rank < state.layout.size.dp; ++rank) {
    std::vector<ExampleList> packs =
        Pack(plan.examples_of_rank[rank], tokens, micro_batch_tokens * state.sequence.size());
    most = std::max(most, packs.size());
    if (rank == state.place.dp) plan.micro_batches = std::move(packs);
  }
  // The fillers go first: gradients are sent during the last micro-batch, which hides that best.
  plan.micro_batches.insert(plan.micro_batches.begin(), most - plan.micro_batches.size(), {});
  return plan;
}

}  // namespace keel
