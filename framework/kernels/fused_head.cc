#include "framework/kernels/fused_head.h"

#include <limits>

#include <ATen/ATen.h>

#include "framework/base/status.h"
#include "framework/kernels/autograd.h"
#include "framework/kernels/linear.h"

namespace keel {

at::Tensor FusedHead::Logits(const at::Tensor& hidden) const {
  return Widened(at::mm(hidden, weight_.value.t()));
}

FusedHead::LocalTargets FusedHead::Locate(const at::Tensor& targets) const {
  const at::Tensor offset = targets.unsqueeze(1) - vocabulary_.begin;
  const at::Tensor column = offset.clamp(0, vocabulary_.size() - 1);
  return {column, column == offset};
}

FusedHead::Chunk FusedHead::Forward(const at::Tensor& hidden, const at::Tensor& targets,
                                    const ScoreSet& wanted, at::Tensor logits) const {
  if (!logits.defined()) logits = Logits(hidden);
  at::Tensor largest =
      logits.new_full({logits.size(0), 1}, -std::numeric_limits<double>::infinity());
  // This rank's part of each sum over the vocabulary, under the score that it is for.
  Scores parts = {{Score::kLogProb, logits.new_zeros({logits.size(0)})}};
  if (!vocabulary_.empty()) {
    const auto [column, is_here] = Locate(targets);
    largest = logits.amax(1, /*keepdim=*/true);
    parts[Score::kLogProb] = (logits.gather(1, column) * is_here).squeeze(1);
  }
  group_.AllReduce(largest, Reduce::kMax).Wait();
  if (wanted.contains(Score::kMeanLogit)) parts[Score::kMeanLogit] = logits.sum(1);

  Chunk chunk = {.hidden = hidden, .targets = targets, .largest = largest};
  Scores& scores = chunk.scores;
  const at::Tensor shifted = logits.sub_(largest);
  if (wanted.contains(Score::kTopIsRight))
    scores[Score::kTopIsRight] = TopIsRight(shifted, targets);
  if (wanted.contains(Score::kEntropy)) {
    chunk.exponentials = shifted.exp();
    parts[Score::kEntropy] = shifted.mul_(chunk.exponentials).sum(1);
  } else {
    chunk.exponentials = shifted.exp_();
  }
  parts[Score::kLogSumExp] = chunk.exponentials.sum(1);

  std::vector<at::Tensor> rows;
  for (const auto& [score, part] : parts) rows.push_back(part);
  const at::Tensor sums = at::stack(rows);
  group_.AllReduce(sums).Wait();
  for (int64_t row = 0; auto& [score, part] : parts) part = sums[row++];

  const at::Tensor& total = parts[Score::kLogSumExp];
  const at::Tensor top = largest.squeeze(1);
  chunk.total = total.unsqueeze(1);
  scores[Score::kLogProb] = parts[Score::kLogProb] - top - total.log();
  if (wanted.contains(Score::kLogSumExp)) scores[Score::kLogSumExp] = top + total.log();
  if (wanted.contains(Score::kEntropy))
    scores[Score::kEntropy] = total.log() - parts[Score::kEntropy] / total;
  if (wanted.contains(Score::kMeanLogit))
    scores[Score::kMeanLogit] = parts[Score::kMeanLogit] / whole_vocabulary();
  return chunk;
}

// `shifted` is 0 where a logit is the largest. The lowest such id is the largest when negated.
at::Tensor FusedHead::TopIsRight(const at::Tensor& shifted, const at::Tensor& targets) const {
  at::Tensor negated_top = at::full_like(targets, -whole_vocabulary());
  if (!vocabulary_.empty()) {
    const auto [value, column] = shifted.max(1);
    negated_top = at::where(value == 0, -(column + vocabulary_.begin), negated_top);
  }
  group_.AllReduce(negated_top, Reduce::kMax).Wait();
  return (negated_top == -targets).to(shifted.scalar_type());
}

// With p the softmax, the slopes in the logits are: one_hot - p for the log-probability, p for the
// log-sum-exp, -p (log p + entropy) for the entropy, and 1 / vocabulary for the mean.
at::Tensor FusedHead::LogitsGrad(const Chunk& chunk, const Scores& grads) const {
  const auto grad = [&](Score score) {
    return grads.contains(score) ? grads.at(score).unsqueeze(1).to(chunk.total.scalar_type())
                                 : at::zeros_like(chunk.total);
  };
  at::Tensor factor = grad(Score::kLogSumExp) - grad(Score::kLogProb);
  const at::Tensor p = chunk.exponentials.div_(chunk.total);
  if (grads.contains(Score::kEntropy)) {
    const at::Tensor log_p = p.clamp_min(std::numeric_limits<float>::min()).log_();
    factor = log_p.add_(chunk.scores.at(Score::kEntropy).unsqueeze(1))
                 .mul_(-grad(Score::kEntropy))
                 .add_(factor);
  }
  at::Tensor result = p.mul_(factor);
  if (grads.contains(Score::kMeanLogit)) result.add_(grad(Score::kMeanLogit) / whole_vocabulary());
  const auto [column, is_here] = Locate(chunk.targets);
  result.scatter_add_(1, column, grad(Score::kLogProb) * is_here);
  return result;
}

at::Tensor FusedHead::Backward(Chunk chunk, const Scores& grads,
                               const at::Tensor& logits_grad) const {
  if (vocabulary_.empty()) return at::zeros_like(chunk.hidden);
  if (!chunk.exponentials.defined())
    chunk.exponentials = Logits(chunk.hidden).sub_(chunk.largest).exp_();

  // The logits' gradient is factor * wide. A factor for each token can scale the narrow matrices on
  // either side, which for the usual loss saves a pass over the wide one.
  at::Tensor wide;
  at::Tensor factor = at::ones_like(chunk.total);
  if (grads.size() == 1 && grads.contains(Score::kLogProb) && !logits_grad.defined()) {
    const auto [column, is_here] = Locate(chunk.targets);
    wide = chunk.exponentials.scatter_add_(1, column, -chunk.total * is_here);
    factor = -grads.at(Score::kLogProb).unsqueeze(1).to(wide.scalar_type()) / chunk.total;
  } else {
    wide = LogitsGrad(chunk, grads);
    if (logits_grad.defined()) wide.add_(logits_grad);
  }
  AddProduct(weight_.grad, wide.t(), chunk.hidden * factor);
  return at::mm(wide.to(chunk.hidden.scalar_type()), weight_.value).mul_(factor);
}

// Each rank's even part of `count`, multiplied by `times`.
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
