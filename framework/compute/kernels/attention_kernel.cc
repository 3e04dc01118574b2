#include "framework/compute/kernels/attention_kernel.h"

#include <cmath>
#include <functional>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

at::Tensor Rows(const at::Tensor& x, Range rows) { return x.narrow(0, rows.begin, rows.size()); }

// A strip is some of a block's queries with the keys that they can see. Working one strip at a time
// bounds the size of the score matrix.
struct Strip {
  // [tokens, heads, ...] -> [key heads, tokens x query heads per key head, ...]
  at::Tensor Grouped(const at::Tensor& x, Range rows) const {
    return Widened(Rows(x, rows)).unflatten(1, {key_heads, -1}).transpose(0, 1).flatten(1, 2);
  }
  at::Tensor Ungrouped(const at::Tensor& x, Range rows) const {
    return x.unflatten(1, {rows.size(), -1}).transpose(0, 1).flatten(1, 2);
  }

  at::Tensor Scores(const Qkv& in, const AttentionOptions& options) const {
    at::Tensor scores = at::bmm(Grouped(in.q, queries), Grouped(in.k, keys).mT())
                            .mul_(options.ScaleFor(in.q.size(2)));
    if (options.soft_cap > 0) scores.div_(options.soft_cap).tanh_().mul_(options.soft_cap);
    if (mask == BlockMask::kNone) return scores;
    const at::Tensor hidden =
        at::ones({queries.size(), keys.size()}, scores.options().dtype(at::kBool));
    mask == BlockMask::kCausal ? hidden.triu_(keys.size() - queries.size() + 1) : hidden.tril_(-1);
    scores.unflatten(1, {queries.size(), -1}).masked_fill_(hidden.unsqueeze(1), -INFINITY);
    return scores;
  }

  Range queries;
  Range keys;
  BlockMask mask = BlockMask::kNone;
  int64_t key_heads = 0;
};

void ForEachStrip(const Qkv& in, std::span<const MaskedBlock> blocks,
                  const std::function<void(const Strip&)>& visit) {
  constexpr int64_t kMostScores = 1 << 24;
  for (const auto& [queries, keys, mask] : blocks) {
    const int64_t rows = std::max<int64_t>(kMostScores / (keys.size() * in.q.size(1)), 1);
    for (int64_t begin = queries.begin; begin < queries.end; begin += rows) {
      const Range some = {begin, std::min(begin + rows, queries.end)};
      Range seen = keys;
      if (mask == BlockMask::kCausal) seen.end -= queries.end - some.end;
      if (mask == BlockMask::kReversed) seen.begin += some.begin - queries.begin;
      visit({some, seen, mask, in.k.size(1)});
    }
  }
}

}  // namespace

void AttentionKernel::Merge(const Attended& merged, const Attended& block, bool is_first) {
  if (is_first) {
    merged.output.copy_(block.output);
    merged.log_sum_exp.copy_(block.log_sum_exp);
    return;
  }
  merged.output.lerp_(Widened(block.output),
                      (block.log_sum_exp - merged.log_sum_exp).sigmoid_().unsqueeze(-1));
  merged.log_sum_exp.copy_(at::logaddexp(merged.log_sum_exp, block.log_sum_exp));
}

void AttentionKernel::Forward(const Qkv& in, const AttentionPlan& plan,
                              const Attended& result) const {
  ForEachStrip(in, plan.blocks(), [&](const Strip& strip) {
    const at::Tensor scores = strip.Scores(in, plan.options());
    const at::Tensor log_sum_exp = scores.logsumexp(2);
    const at::Tensor output =
        at::bmm(scores.sub_(log_sum_exp.unsqueeze(2)).exp_(), strip.Grouped(in.v, strip.keys));
    Merge({Rows(result.output, strip.queries), Rows(result.log_sum_exp, strip.queries)},
          {strip.Ungrouped(output, strip.queries), strip.Ungrouped(log_sum_exp, strip.queries)},
          strip.mask == BlockMask::kCausal);
  });
}

void AttentionKernel::Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                               const at::Tensor& output_grad, const Qkv& grads) const {
  const AttentionOptions& options = plan.options();
  ForEachStrip(in, plan.blocks(), [&](const Strip& strip) {
    const auto& [queries, keys, mask, key_heads] = strip;
    const at::Tensor grad = strip.Grouped(output_grad, queries);
    const at::Tensor scores = strip.Scores(in, options);
    // This is the derivative of tanh. The clamp keeps it finite where a score is masked.
    const at::Tensor cap_slope = options.soft_cap > 0
                                     ? (1 - (scores / options.soft_cap).square_()).clamp_min_(0)
                                     : at::Tensor();
    const at::Tensor p =
        scores.sub_(strip.Grouped(result.log_sum_exp, queries).unsqueeze(2)).exp_();
    const at::Tensor row_dot =
        (grad * strip.Grouped(result.output, queries)).sum(2, /*keepdim=*/true);
    const at::Tensor scores_grad = at::bmm(grad, strip.Grouped(in.v, keys).mT())
                                       .sub_(row_dot)
                                       .mul_(p)
                                       .mul_(options.ScaleFor(in.q.size(2)));
    if (cap_slope.defined()) scores_grad.mul_(cap_slope);
    Rows(grads.q, queries)
        .add_(strip.Ungrouped(at::bmm(scores_grad, strip.Grouped(in.k, keys)), queries));
    Rows(grads.k, keys)
        .add_(strip.Ungrouped(at::bmm(scores_grad.mT(), strip.Grouped(in.q, queries)), keys));
    Rows(grads.v, keys).add_(strip.Ungrouped(at::bmm(p.mT(), grad), keys));
  });
}

WholeAttention AttentionKernel::AttendAll(const Qkv& in, const AttentionPlan& plan) const {
  const Attended result = Attended::Empty(in.q);
  Forward(in, plan, result);
  return {result.output.to(in.q.scalar_type()), [this, in, plan, result](const at::Tensor& grad) {
            const auto zeros = [&](const at::Tensor& x) {
              return result.output.new_zeros(x.sizes());
            };
            Qkv grads = {zeros(in.q), zeros(in.k), zeros(in.v)};
            Backward(in, plan, result, grad.contiguous(), grads);
            return grads;
          }};
}

// The test covers a prompt that two responses share, a sequence of one token, and a sequence that
// is longer than a tile.
std::vector<at::Tensor> AttentionKernel::SelfTest(const KernelUse& use) const {
  const std::vector<AttentionBlock> blocks = {
      {{0, 19}, {0, 19}, true},   {{19, 22}, {19, 22}, true},   {{22, 23}, {22, 23}, true},
      {{23, 56}, {23, 56}, true}, {{56, 190}, {56, 190}, true}, {{19, 22}, {0, 19}},
      {{23, 56}, {0, 19}},        {{40, 56}, {60, 131}}};
  std::vector<int64_t> positions;
  for (const Range run : {Range{0, 22}, {0, 1}, {19, 52}, {0, 134}})
    std::ranges::copy(Indices(run), std::back_inserter(positions));
  // These sequences share no prompt. On a GPU, one of them is so long compared with the many short
  // ones that it gets its own backward call.
  std::vector<int64_t> lengths = {7, 1, 32, 5};
  if (use.device.is_cuda()) {
    lengths[2] = 1200;
    lengths.resize(40, 2);
  }
  std::vector<AttentionBlock> unshared;
  for (int64_t start = 0; const int64_t length : lengths) {
    unshared.push_back({{start, start + length}, {start, start + length}, true});
    start += length;
  }

  std::vector<at::Tensor> results;
  for (const int64_t head_dim : use.head_dims) {
    const auto sample = [&](int64_t tokens) {
      const std::vector<at::Tensor> parts =
          (1.5 * use.Sample({tokens, 8, head_dim}, 0)).split_with_sizes({4, 2, 2}, 1);
      return Qkv{parts[0], parts[1], parts[2]};
    };
    const auto attend_all = [&](const Qkv& in, const AttentionPlan& plan) {
      const auto [output, backward] = AttendAll(in, plan);
      const auto [q_grad, k_grad, v_grad] = backward(use.Sample(in.q.sizes(), 2));
      results.insert(results.end(), {output, q_grad, k_grad, v_grad});
    };
    const Qkv in = sample(190);
    const AttentionPlan plan(blocks);
    const Attended result = Attended::Empty(in.q);
    Forward(in, plan, result);
    const auto start = [&](const at::Tensor& x) { return Widened(0.1 * use.Sample(x.sizes(), 1)); };
    const Qkv grads = {start(in.q), start(in.k), start(in.v)};
    Backward(in, plan, result, use.Sample(in.q.sizes(), 2), grads);
    results.insert(results.end(), {result.output, result.log_sum_exp, grads.q, grads.k, grads.v});

    // The last block is left out. It covers only part of a sequence, which happens only in ring
    // attention.
    const std::span<const AttentionBlock> of_whole_sequences(blocks.data(), blocks.size() - 1);
    const AttentionPlan whole(of_whole_sequences, {positions, positions});
    attend_all(in, whole);
    attend_all(sample(unshared.back().queries.end), AttentionPlan(unshared));
    if (!use.has_attention_options) continue;
    attend_all(in, whole.With({.window = 5, .scale = 0.3}));
    attend_all(in, whole.With({.window = 67, .soft_cap = 1.5}));
  }
  return results;
}

}  // namespace keel
