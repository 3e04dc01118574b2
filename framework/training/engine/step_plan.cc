#include "framework/training/engine/step_plan.h"

#include <algorithm>
#include <utility>

namespace keel {
namespace {

// Cuts an example that is over the budget into runs of responses, each of which repeats the prompt.
void AddInParts(const Batch& batch, const Piece& whole, int64_t budget, Pieces& pieces) {
  const Example& example = batch.examples()[whole.example];
  int64_t tokens = 0;
  for (int64_t i = 0; i < whole.responses.end; ++i) {
    const int64_t more = std::ssize(example.responses[i]);
    if (i > 0 && tokens + more <= budget) {
      tokens += more;
      ++pieces.back().responses.end;
      continue;
    }
    pieces.push_back({whole.example, {i, i + 1}});
    tokens = Workload::Of(ViewOf(batch, pieces.back())).tokens;
  }
}

std::vector<Pieces> MicroBatches(const Batch& batch, const ExampleList& examples, int64_t budget,
                                 bool keep_whole) {
  Pieces pieces;
  for (const Piece& whole : WholeExamples(batch, examples)) {
    keep_whole ? pieces.push_back(whole) : AddInParts(batch, whole, budget, pieces);
  }
  std::vector<int64_t> tokens(pieces.size());
  std::ranges::transform(pieces, tokens.begin(), [&](const Piece& piece) {
    return Workload::Of(ViewOf(batch, piece)).tokens;
  });
  std::vector<Pieces> packs;
  for (const ExampleList& pack : Pack(Indices({0, std::ssize(pieces)}), tokens, budget)) {
    packs.emplace_back();
    for (const int64_t index : pack) packs.back().push_back(pieces[index]);
  }
  return packs;
}

}  // namespace

StepPlan StepPlan::Of(const Batch& batch, Objective objective, const ModelShape& shape,
                      const ParallelState& state, int64_t micro_batch_tokens) {
  StepPlan plan = {.batch = batch, .objective = std::move(objective)};
  std::vector<double> costs;
  for (const Example& example : batch.examples()) {
    const Workload work = Workload::Of(example);
    plan.workload += work;
    costs.push_back(work.ForwardFlops(shape));
  }
  plan.examples_of_rank = Deal(costs, state.layout.size.dp);

  size_t most = 1;
  for (int rank = 0; rank < state.layout.size.dp; ++rank) {
    std::vector<Pieces> packs =
        MicroBatches(batch, plan.examples_of_rank[rank], micro_batch_tokens * state.sequence.size(),
                     plan.objective.record.needs_whole_examples);
    most = std::max(most, packs.size());
    if (rank == state.place.dp) plan.micro_batches = std::move(packs);
  }
  // The empty micro-batches go first. Gradient communication overlaps with the last micro-batch, so
  // that one should have real work to hide it.
  plan.micro_batches.insert(plan.micro_batches.begin(), most - plan.micro_batches.size(), {});
  return plan;
}

}  // namespace keel
