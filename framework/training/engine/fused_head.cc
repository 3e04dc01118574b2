#include "framework/training/engine/fused_head.h"

#include <limits>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/joined_rows.h"
#include "framework/compute/kernels/linear.h"
#include "framework/compute/kernels/matmul.h"
#include "framework/compute/kernels/softmax.h"
#include "framework/core/base/status.h"

namespace keel {

at::Tensor FusedHead::Logits(const at::Tensor& hidden) const {
  at::Tensor logits = Matmul(hidden, weight_.value.t());
  const auto [divisor, soft_cap, temperature] = rule_;
  if (soft_cap > 0) return logits.div_(divisor * soft_cap).tanh_().mul_(soft_cap / temperature);
  if (divisor * temperature != 1) logits.div_(divisor * temperature);
  return logits;
}

// In exact mode each row is summed in one piece, by one rank. All ranks learn its largest logit,
// and only the last keeps its sums, so that adding up the ranks' results rounds nothing.
SoftmaxKernel::Sums FusedHead::SumsOf(const at::Tensor& logits) const {
  const SoftmaxKernel& kernel = KernelFor<SoftmaxKernel>(logits);
  if (!is_exact() || group_.size() == 1) return kernel.Sum(logits);
  const at::Tensor rows = ToWholeRows(logits);
  const auto [sums, top] = SoftmaxKernel::Sums::Empty(logits);
  sums.zero_();
  top.zero_();
  if (const Range own = OwnTokens(logits.size(0)); !own.empty()) {
    const SoftmaxKernel::Sums of_own = kernel.Sum(rows);
    sums.slice(0, own.begin, own.end).copy_(of_own.sums);
    top.slice(0, own.begin, own.end).copy_(of_own.top);
  }
  for (const at::Tensor& each : {sums, top}) group_.AllReduce(each).Wait();
  if (group_.rank() + 1 < group_.size()) sums.slice(1, 1).zero_();
  return {sums, top - vocabulary_.begin};
}

FusedHead::Chunk FusedHead::Forward(const at::Tensor& hidden, const at::Tensor& targets,
                                    const ScoreSet& wanted, at::Tensor logits) const {
  if (!logits.defined()) logits = Logits(hidden);
  const bool has_columns = logits.numel() > 0;
  const auto [sums, top] = has_columns ? SumsOf(logits) : SoftmaxKernel::Sums::Empty(logits);
  if (!has_columns) sums.zero_().select(1, 0).fill_(std::numeric_limits<float>::lowest());
  const at::Tensor own_largest = sums.select(1, 0);
  const at::Tensor largest = own_largest.clone(at::MemoryFormat::Contiguous);
  group_.AllReduce(largest, Reduce::kMax).Wait();

  // This rank's partial sums over its shard of the vocabulary, keyed by the score that needs each.
  const at::Tensor shift = own_largest - largest;
  const at::Tensor factor = shift.exp();
  Scores parts = {{Score::kLogProb, at::zeros_like(largest)},
                  {Score::kLogSumExp, sums.select(1, 1) * factor}};
  if (has_columns) {
    const at::Tensor offset = targets - vocabulary_.begin;
    const at::Tensor column = offset.clamp(0, vocabulary_.size() - 1);
    parts[Score::kLogProb].addcmul_(Widened(logits.gather(1, column.unsqueeze(1)).squeeze(1)),
                                    (column == offset).to(largest.scalar_type()));
  }
  if (wanted.contains(Score::kEntropy))
    parts[Score::kEntropy] = sums.select(1, 2) * factor + shift * parts[Score::kLogSumExp];
  if (wanted.contains(Score::kMeanLogit)) parts[Score::kMeanLogit] = sums.select(1, 3);
  std::vector<at::Tensor> rows;
  for (const auto& [score, part] : parts) rows.push_back(part);
  const at::Tensor joined = at::stack(rows);
  group_.AllReduce(joined).Wait();
  for (int64_t row = 0; auto& [score, part] : parts) part = joined[row++];

  const at::Tensor& total = parts[Score::kLogSumExp];
  Chunk chunk = {.hidden = hidden,
                 .targets = targets,
                 .largest = largest,
                 .log_total = total.log(),
                 .logits = logits};
  Scores& scores = chunk.scores;
  scores[Score::kLogProb] = parts[Score::kLogProb] - largest - chunk.log_total;
  if (wanted.contains(Score::kLogSumExp)) scores[Score::kLogSumExp] = largest + chunk.log_total;
  if (wanted.contains(Score::kEntropy))
    scores[Score::kEntropy] = chunk.log_total - parts[Score::kEntropy] / total;
  if (wanted.contains(Score::kMeanLogit))
    scores[Score::kMeanLogit] = parts[Score::kMeanLogit] / whole_vocabulary();
  if (wanted.contains(Score::kTopIsRight)) {
    // A tie goes to the lowest id. The ids are negated so that a max all-reduce finds it.
    const at::Tensor negated =
        at::where(shift == 0, -(top + vocabulary_.begin), -whole_vocabulary());
    group_.AllReduce(negated, Reduce::kMax).Wait();
    scores[Score::kTopIsRight] = (negated == -targets).to(largest.scalar_type());
  }
  return chunk;
}

// With p the softmax, the gradients with respect to the logits are: one_hot - p for the
// log-probability, p for the log-sum-exp, -p (log p + entropy) for the entropy, and 1 / vocabulary
// for the mean logit.
at::Tensor FusedHead::LogitGrads(const Chunk& chunk, const Scores& grads) const {
  const at::Tensor zeros = at::zeros_like(chunk.largest);
  const auto grad = [&](Score score) {
    return grads.contains(score) ? grads.at(score).to(zeros.scalar_type()) : zeros;
  };
  const at::Tensor at_target = grad(Score::kLogProb);
  const at::Tensor p_log_p_factor = -grad(Score::kEntropy);
  const at::Tensor p_factor = grad(Score::kLogSumExp) - at_target;
  if (grads.contains(Score::kEntropy))
    p_factor.add_(p_log_p_factor * chunk.scores.at(Score::kEntropy));
  return at::stack({chunk.largest, chunk.log_total, p_factor, p_log_p_factor,
                    grad(Score::kMeanLogit) / whole_vocabulary(), at_target},
                   1);
}

at::Tensor FusedHead::Backward(Chunk chunk, const Scores& grads,
                               const at::Tensor& logits_grad) const {
  if (vocabulary_.empty() || chunk.hidden.size(0) == 0) return at::zeros_like(chunk.hidden);
  const at::Tensor logits = chunk.logits.defined() ? std::move(chunk.logits) : Logits(chunk.hidden);
  const auto [divisor, soft_cap, temperature] = rule_;
  const at::Tensor cap_slope =
      soft_cap > 0 ? (logits * (temperature / soft_cap)).square_().neg_().add_(1) : at::Tensor();
  KernelFor<SoftmaxKernel>(logits).Differentiate(logits, LogitGrads(chunk, grads),
                                                 chunk.targets - vocabulary_.begin);
  if (logits_grad.defined()) logits.add_(logits_grad);
  if (cap_slope.defined()) logits.mul_(cap_slope);
  if (divisor * temperature != 1) logits.div_(divisor * temperature);
  if (!weight_.frozen) AddProduct(weight_.grad, logits.t(), chunk.hidden);
  at::Tensor hidden_grad = at::empty_like(chunk.hidden, at::MemoryFormat::Contiguous);
  MultiplyBackByWeights({{.weight = &weight_}}, logits, hidden_grad);
  return hidden_grad;
}

// Splits `count` evenly over the ranks, and returns the size of each rank's part times `times`.
std::vector<int64_t> FusedHead::Shares(int64_t count, int64_t times) const {
  std::vector<int64_t> shares(group_.size());
  for (int rank = 0; rank < group_.size(); ++rank) {
    shares[rank] = Range{0, count}.Part(rank, group_.size()).size() * times;
  }
  return shares;
}

at::Tensor FusedHead::ToWholeRows(const at::Tensor& columns) const {
  KEEL_CHECK(vocabulary_ == (Range{0, whole_vocabulary()}.Part(group_.rank(), group_.size())));
  if (group_.size() == 1) return columns.clone();
  const int64_t own = OwnTokens(columns.size(0)).size();
  const at::Tensor received = columns.new_empty({own * whole_vocabulary()});
  const std::vector<int64_t> sizes = Shares(whole_vocabulary(), own);
  group_.AllToAll(received, sizes, columns.flatten(), Shares(columns.size(0), vocabulary_.size()))
      .Wait();
  std::vector<at::Tensor> blocks = received.split_with_sizes(sizes);
  const std::vector<int64_t> widths = Shares(whole_vocabulary(), 1);
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i] = blocks[i].view({own, widths[i]});
  return at::cat(blocks, 1);
}

at::Tensor FusedHead::FromWholeRows(const at::Tensor& rows, int64_t tokens) const {
  if (group_.size() == 1) return rows;
  std::vector<at::Tensor> blocks = rows.split_with_sizes(Shares(whole_vocabulary(), 1), 1);
  for (at::Tensor& block : blocks) block = block.flatten();
  at::Tensor columns = rows.new_empty({tokens, vocabulary_.size()});
  group_
      .AllToAll(columns.flatten(), Shares(tokens, vocabulary_.size()), at::cat(blocks),
                Shares(whole_vocabulary(), rows.size(0)))
      .Wait();
  return columns;
}

}  // namespace keel
