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

// Basic exact mode packs the whole batch and then deals the micro-batches, so that dp changes none
// of them. This returns each rank's micro-batches, and fills in its examples.
std::vector<std::vector<Pieces>> DealMicroBatches(const std::vector<Pieces>& packs,
                                                  const ModelShape& shape, int ranks,
                                                  StepPlan& plan) {
  std::vector<double> costs;
  for (const Pieces& pack : packs) {
    double& cost = costs.emplace_back();
    for (const Piece& piece : pack)
      cost += Workload::Of(ViewOf(plan.batch, piece)).ForwardFlops(shape);
  }
  std::vector<std::vector<Pieces>> of_ranks;
  for (const ExampleList& dealt : Deal(costs, ranks)) {
    std::vector<Pieces>& own = of_ranks.emplace_back();
    ExampleList& examples = plan.examples_of_rank.emplace_back();
    for (const int64_t index : dealt) {
      for (const Piece& piece : own.emplace_back(packs[index])) {
        if (piece.responses.begin == 0) examples.push_back(piece.example);
      }
    }
  }
  return of_ranks;
}

}  // namespace

StepPlan StepPlan::Of(const Batch& batch, Objective objective, const ModelShape& shape,
                      const ParallelState& state, const EngineSettings& settings) {
  StepPlan plan = {.batch = batch, .objective = std::move(objective)};
  std::vector<double> costs;
  for (const Example& example : batch.examples()) {
    const Workload work = Workload::Of(example);
    plan.workload += work;
    costs.push_back(work.ForwardFlops(shape));
  }
  // Full exact mode never cuts an example, since the budget would decide where.
  const auto pack = [&](const ExampleList& examples) {
    return MicroBatches(
        batch, examples, settings.micro_batch_tokens * state.sequence.size(),
        plan.objective.record.needs_whole_examples || settings.exactness() == Exactness::kFull);
  };
  std::vector<std::vector<Pieces>> of_ranks;
  if (settings.exactness() == Exactness::kBasic) {
    of_ranks =
        DealMicroBatches(pack(Indices({0, batch.size()})), shape, state.layout.size.dp, plan);
  } else {
    plan.examples_of_rank = Deal(costs, state.layout.size.dp);
    std::ranges::transform(plan.examples_of_rank, std::back_inserter(of_ranks), pack);
  }
  size_t most = 1;
  for (const std::vector<Pieces>& packs : of_ranks) most = std::max(most, packs.size());
  plan.micro_batches = std::move(of_ranks[state.place.dp]);
  // The empty micro-batches go first. Gradient communication overlaps with the last micro-batch, so
  // that one should have real work to hide it.
  plan.micro_batches.insert(plan.micro_batches.begin(), most - plan.micro_batches.size(), {});
  return plan;
}

}  // namespace keel
