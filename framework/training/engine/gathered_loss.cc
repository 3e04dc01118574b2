#include "framework/training/engine/gathered_loss.h"

#include <algorithm>

#include "framework/compute/device/upload.h"
#include "framework/training/objective/objective.h"

namespace keel {

// Among the replicas, one rank writes each token's scores and the others leave zeros, so an
// all-reduce gathers them. All tp ranks have the same scores, and each does that with its replicas.
Scores GatheredLoss::Exchange(const ScoredTokens& tokens, const Scores& scores) {
  if (has_run()) return Select(gradients_, tokens.batch_token);
  const Batch& batch = setup_.batch;
  const ScoreSet& reads = setup_.dry_run.reads;
  if (!table_.defined()) {
    table_ = at::zeros({std::ssize(reads), batch.scored_tokens()},
                       tokens.id.options().dtype(at::kDouble));
  }
  for (int64_t row = 0; const Score score : reads)
    table_[row++].index_copy_(0, tokens.batch_token, scores.at(score));
  ++added_;
  if (!has_run()) return {};

  setup_.state.replicas.AllReduce(table_).Wait();
  const at::Tensor on_host = table_.cpu();
  Scores all;
  for (int64_t row = 0; const Score score : reads) all[score] = on_host[row++];
  for (int64_t first = 0; first < batch.size(); first += setup_.examples_at_once)
    RunLoss({first, std::min(first + setup_.examples_at_once, batch.size())}, all);
  return Select(gradients_, tokens.batch_token);
}

void GatheredLoss::RunLoss(Range examples, const Scores& scores) {
  const Batch& batch = setup_.batch;
  const ScoredTokens tokens = ScoredTokens::Of(batch, WholeExamples(batch, Indices(examples)));
  LossRecord expected = setup_.dry_run;
  if (!setup_.with_gradient) expected.poolings = LossPass(setup_.loss, tokens).record().poolings;
  LossPass pass(setup_.loss, tokens, Select(scores, tokens.batch_token), expected);
  const ParallelState& state = setup_.state;
  if (setup_.accumulator != nullptr && state.replicas.rank() == 0 && state.tp.rank() == 0)
    setup_.accumulator->Add(pass, /*is_first_rank=*/true);
  if (!setup_.with_gradient) return;

  const Objective objective = Objective::Of(pass);
  if (batch.without_gradient) objective.factors.zero_();
  gradients_ = Transformed(pass.Backward(objective.Share(pass, /*is_first_rank=*/true)),
                           [&](const at::Tensor& x) { return Upload(x, table_.device()); });
}

int64_t GatheredLoss::exchanged_bytes() const {
  const bool is_shared = table_.defined() && setup_.state.replicas.size() > 1;
  return is_shared ? static_cast<int64_t>(table_.nbytes()) : 0;
}

}  // namespace keel
