#include "framework/training/engine/scoring.h"

#include <ranges>

#include "framework/compute/kernels/cpu/threads.h"

namespace keel {
namespace {

// Splits the tokens into chunks of nearly equal size, so that none makes a thin, slow matmul.
std::vector<Range> Chunks(int64_t tokens, const HeadBudget& budget) {
  const int64_t count = DivideRoundingUp(tokens, budget.chunk_tokens);
  std::vector<Range> chunks(count);
  for (int64_t i = 0; i < count; ++i) chunks[i] = Range{0, tokens}.Part(i, count);
  return chunks;
}

}  // namespace

at::Tensor LogProbs(const ModelOutput& output, const at::Tensor& targets,
                    const HeadBudget& budget) {
  const auto& [heads, hidden] = output;
  if (!heads.logits) return {};
  at::Tensor log_prob = at::empty({hidden.size(0)}, hidden.options().dtype(at::kDouble));
  for (const Range rows : Chunks(hidden.size(0), budget)) {
    Rows(log_prob, rows)
        .copy_(
            heads.logits->Forward(Rows(hidden, rows), Rows(targets, rows)).scores[Score::kLogProb]);
  }
  return log_prob;
}

at::Tensor Scorer::Run(const Input& in) {
  at::Tensor hidden_grad =
      setup_.with_gradient ? at::empty_like(in.readout.hidden()) : at::Tensor();
  const GatheredLoss* gathered = setup_.gathered;
  const bool by_token = setup_.loss.scope() == Loss::Scope::kToken && !setup_.runs_by_example;
  if (by_token || (gathered != nullptr && gathered->has_run())) {
    ScoreTokens(in, hidden_grad);
  } else if (gathered != nullptr || !in.tokens.lengths.empty()) {
    ScoreSequences(in, hidden_grad);
  }
  return hidden_grad;
}

// A token's gradient depends on no other token, or is known already. So each chunk's backward pass
// runs at once, while its logits are still in memory.
void Scorer::ScoreTokens(const Input& in, const at::Tensor& hidden_grad) {
  for (const Range rows : Chunks(in.tokens.size(), setup_.budget)) {
    const ScoredTokens tokens = in.tokens.Select(at::arange(rows.begin, rows.end, at::kLong));
    Readout::Chunk chunk = in.readout.Forward(rows, setup_.with_gradient);
    const Scores grads = RunLoss(tokens, chunk.scores, in);
    if (setup_.with_gradient)
      Rows(hidden_grad, rows).copy_(in.readout.Backward(std::move(chunk), grads));
  }
}

// No gradient is known until every token is scored, so each chunk's logits must be kept or
// recomputed. The last chunks are the ones kept, and their backward passes run first, so that they
// are freed before any other chunk is recomputed. All tp ranks must make the same choice, because
// recomputing a chunk may communicate.
void Scorer::ScoreSequences(const Input& in, const at::Tensor& hidden_grad) {
  Scores scores;
  for (const Score score : setup_.objective.record.reads) {
    scores[score] = at::empty({in.tokens.size()}, in.readout.hidden().options().dtype(at::kDouble));
  }
  std::vector<Readout::Chunk> chunks;
  for (const Range rows : Chunks(in.tokens.size(), setup_.budget)) {
    const bool keep = setup_.with_gradient && in.readout.KeptBytes(in.tokens.size() - rows.begin) <=
                                                  setup_.budget.kept_bytes;
    Readout::Chunk& chunk = chunks.emplace_back(in.readout.Forward(rows, keep));
    for (const auto& [score, all] : scores) Rows(all, rows).copy_(chunk.scores.at(score));
  }

  const Scores grads = RunLoss(in.tokens, scores, in);
  if (!setup_.with_gradient) return;
  for (Readout::Chunk& chunk : std::views::reverse(chunks)) {
    const auto own = [rows = chunk.rows](const at::Tensor& x) { return Rows(x, rows); };
    own(hidden_grad).copy_(in.readout.Backward(std::move(chunk), Transformed(grads, own)));
  }
}

void Scorer::MeasureSamplerGap(const ScoredTokens& tokens, const Scores& scores) {
  const at::Tensor& sampled = tokens.batch->sampler_log_prob;
  if (!sampled.defined() || tokens.size() == 0 || !scores.contains(Score::kLogProb)) return;
  const at::Tensor gap =
      (sampled.index_select(0, tokens.batch_token) - scores.at(Score::kLogProb)).abs().max();
  sampler_gap_ = sampler_gap_.defined() ? at::maximum(sampler_gap_, gap) : gap;
}

Scores Scorer::RunLoss(const ScoredTokens& tokens, const Scores& scores, const Input& in) {
  const OneThread in_one_order(setup_.runs_by_example);
  if (setup_.accumulator != nullptr) MeasureSamplerGap(tokens, scores);
  if (setup_.gathered != nullptr) return setup_.gathered->Exchange(tokens, scores);
  if (setup_.runs_by_example) return RunLossByExample(scores, in);
  const auto sum_over_ranks = [this](const at::Tensor& partial) {
    if (setup_.sequence.size() > 1) exchanged_bytes_ += static_cast<int64_t>(partial.nbytes());
    setup_.sequence.AllReduce(partial).Wait();
  };
  const bool is_first_rank = setup_.sequence.rank() == 0;
  LossPass pass(setup_.loss, tokens, scores, in.dry_run, sum_over_ranks);
  if (setup_.accumulator != nullptr) setup_.accumulator->Add(pass, is_first_rank);
  if (!setup_.with_gradient) return {};
  return pass.Backward(setup_.objective.Share(pass, is_first_rank));
}

// One rank writes each token's scores and the others leave zeros, so an all-reduce gathers them.
// Every rank then runs the loss, and keeps the gradients of its own tokens.
Scores Scorer::RunLossByExample(const Scores& scores, const Input& in) {
  const auto total = static_cast<int64_t>(c10::sum_integers(in.tokens.lengths));
  const at::Tensor table = at::zeros({std::ssize(scores), total}, at::kDouble);
  Scores all;
  for (int64_t row = 0; const auto& [score, own] : scores)
    all[score] = table[row++].index_copy_(0, in.tokens.place, own);
  if (setup_.sequence.size() > 1) exchanged_bytes_ += static_cast<int64_t>(table.nbytes());
  setup_.sequence.AllReduce(table).Wait();

  Scores grads;
  Range rows;
  for (const Piece& piece : in.pieces) {
    const ScoredTokens tokens = ScoredTokens::Of(*in.tokens.batch, {piece});
    rows = {rows.end, rows.end + tokens.size()};
    LossRecord expected = {.terms = in.dry_run.terms};
    if (!in.dry_run.poolings.empty())
      expected.poolings = LossPass(setup_.loss, tokens).record().poolings;
    LossPass pass(setup_.loss, tokens,
                  Transformed(all, [&](const at::Tensor& x) { return Rows(x, rows).clone(); }),
                  expected);
    if (setup_.accumulator != nullptr && setup_.sequence.rank() == 0)
      setup_.accumulator->Add(pass, /*is_first_rank=*/true);
    if (!setup_.with_gradient) continue;
    for (const auto& [score, grad] :
         pass.Backward(setup_.objective.Share(pass, /*is_first_rank=*/true))) {
      if (!grads.contains(score)) grads[score] = table.new_zeros({total});
      Rows(grads[score], rows).copy_(grad);
    }
  }
  return Select(grads, in.tokens.place);
}

}  // namespace keel
