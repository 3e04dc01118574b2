#include "framework/engine/scoring.h"

#include "framework/kernels/autograd.h"

namespace keel {
namespace {

// Chunks of nearly one size, so that none is a thin, slow product.
std::vector<Range> Chunks(int64_t tokens, const HeadBudget& budget) {
  const int64_t count = DivideRoundingUp(tokens, budget.chunk_tokens);
  std::vector<Range> chunks(count);
  for (int64_t i = 0; i < count; ++i) chunks[i] = Range{0, tokens}.Part(i, count);
  return chunks;
}

at::Tensor Rows(const at::Tensor& x, Range rows) {
  return x.defined() ? x.narrow(0, rows.begin, rows.size()) : x;
}

at::Tensor EmptyScores(const at::Tensor& hidden) {
  return at::empty({hidden.size(0)}, hidden.options().dtype(WideType(hidden.scalar_type())));
}

}  // namespace

at::Tensor LogProbs(const FusedHead& head, const at::Tensor& hidden, const at::Tensor& targets,
                    const HeadBudget& budget) {
  at::Tensor log_prob = EmptyScores(hidden);
  for (const Range rows : Chunks(hidden.size(0), budget)) {
    Rows(log_prob, rows).copy_(head.Forward(Rows(hidden, rows), Rows(targets, rows)).log_prob);
  }
  return log_prob;
}

at::Tensor Scorer::Score(const Input& in) {
  at::Tensor hidden_grad = setup_.with_gradient ? at::empty_like(in.hidden) : at::Tensor();
  if (setup_.loss.loss->scope() == Loss::Scope::kToken) {
    ScoreTokens(in, hidden_grad);
  } else if (!in.tokens.lengths.empty()) {
    ScoreSequences(in, hidden_grad);
  }
  return hidden_grad;
}

// A token's gradient needs no other token, so each chunk is finished while its logits are live.
void Scorer::ScoreTokens(const Input& in, const at::Tensor& hidden_grad) {
  for (const Range rows : Chunks(in.tokens.size(), setup_.budget)) {
    const ScoredTokens tokens = in.tokens.Select(at::arange(rows.begin, rows.end, at::kLong));
    FusedHead::Chunk chunk = in.head.Forward(Rows(in.hidden, rows), tokens.id);
    const at::Tensor grad =
        RunLoss(tokens, {chunk.log_prob, Rows(in.reference_log_prob, rows)}, in.rehearsal);
    if (grad.defined()) Rows(hidden_grad, rows).copy_(in.head.Backward(std::move(chunk), grad));
  }
}

// No gradient is known until every token is scored, so chunks wait, or are made again.
void Scorer::ScoreSequences(const Input& in, const at::Tensor& hidden_grad) {
  const std::vector<Range> ranges = Chunks(in.tokens.size(), setup_.budget);
  const at::Tensor log_prob = EmptyScores(in.hidden);
  std::vector<FusedHead::Chunk> chunks;
  int64_t room = setup_.with_gradient ? setup_.budget.kept_bytes : 0;
  for (const Range rows : ranges) {
    FusedHead::Chunk chunk = in.head.Forward(Rows(in.hidden, rows), Rows(in.tokens.id, rows));
    Rows(log_prob, rows).copy_(chunk.log_prob);
    room -= static_cast<int64_t>(chunk.exponentials.nbytes());
    if (room < 0) chunk.exponentials.reset();
    chunks.push_back(std::move(chunk));
  }
  const at::Tensor grad = RunLoss(in.tokens, {log_prob, in.reference_log_prob}, in.rehearsal);
  if (!grad.defined()) return;
  for (size_t i = 0; i < chunks.size(); ++i) {
    Rows(hidden_grad, ranges[i])
        .copy_(in.head.Backward(std::move(chunks[i]), Rows(grad, ranges[i])));
  }
}

at::Tensor Scorer::RunLoss(const ScoredTokens& tokens, const Scores& scores,
                           const LossRecord& rehearsal) {
  const auto sum_over_ranks = [this](const at::Tensor& partial) {
    if (setup_.sequence.size() > 1) exchanged_bytes_ += static_cast<int64_t>(partial.nbytes());
    setup_.sequence.AllReduce(partial).Wait();
  };
  const bool is_first_rank = setup_.sequence.rank() == 0;
  LossPass pass(setup_.loss, tokens, scores, &rehearsal, sum_over_ranks);
  if (setup_.ledger != nullptr) setup_.ledger->Add(pass, is_first_rank);
  if (!setup_.with_gradient) return {};
  return pass.Backward(setup_.objective.Share(pass, is_first_rank));
}

}  // namespace keel
