#include "framework/compute/kernels/exact/ordered_attention.h"

#include <algorithm>

#include "framework/compute/kernels/cached_attention.h"
#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/exact/ordered_matmul.h"
#include "framework/compute/simd/attention_loops.h"

namespace keel {
namespace {

using TokenRows = AttentionLoops::Rows;

// Pads heads with zeros to a size that the loops accept.
at::Tensor PaddedHeads(const at::Tensor& x) {
  const int64_t excess = x.size(2) % AttentionLoops::kSizeUnit;
  if (excess > 0)
    return at::constant_pad_nd(x, {0, AttentionLoops::kSizeUnit - excess}).contiguous();
  return x.stride(2) == 1 ? x : x.contiguous();
}

// Returns one head of a [tokens, heads, ...] tensor, with the token `origin` as row 0.
TokenRows RowsFrom(const at::Tensor& x, int64_t head, int64_t origin) {
  return {x.data_ptr<float>() + origin * x.stride(0) + head * x.stride(1), x.stride(0)};
}

void CopyRows(TokenRows from, TokenRows to, Range rows, int64_t size) {
  for (int64_t row = rows.begin; row < rows.end; ++row) std::copy_n(from[row], size, to[row]);
}

// One head of one sequence at a time, with a row for each position.
class SequenceBuffer {
 public:
  SequenceBuffer(int64_t positions, int64_t size) : values_(positions * size), size_(size) {}
  TokenRows rows() { return {values_.data(), size_}; }
  void Clear(Range positions) { std::fill(rows()[positions.begin], rows()[positions.end], 0.0F); }

 private:
  std::vector<float> values_;
  int64_t size_;
};

AttentionLoops::Block CausalBlock(Range queries, int64_t size, float scale,
                                  const AttentionOptions& options) {
  return {.keys = queries.end,
          .size = size,
          .causal = true,
          .scale = scale,
          .soft_cap = static_cast<float>(options.soft_cap),
          .first_query = queries.begin,
          .end_query = queries.end,
          .window = options.window};
}

struct TreeAttention {
  // Runs the backward pass if `output_grad` is defined, and otherwise the forward pass.
  void Run() const {
    const int64_t heads = in.q.size(1);
    OnThreadsByTask(std::ssize(trees) * heads,
                    [&](int64_t task) { RunHead(trees[task / heads], task % heads); });
  }

  // The gradients of the trunk's keys add up over the trunk's queries, and then each branch's.
  void RunHead(const TokenTree& tree, int64_t head) const {
    const int64_t size = in.q.size(2);
    const int64_t key_head = head / (in.q.size(1) / in.k.size(1));
    const bool is_backward = output_grad.defined();
    int64_t longest = tree.trunk.size();
    for (const Range branch : tree.branches)
      longest = std::max(longest, tree.trunk.size() + branch.size());
    SequenceBuffer k(longest, size), v(longest, size);
    SequenceBuffer k_grad(is_backward ? longest : 0, size), v_grad(is_backward ? longest : 0, size);

    const auto store_grads = [&](Range positions, int64_t origin) {
      CopyRows(k_grad.rows(), RowsFrom(grads.k, head, origin), positions, size);
      CopyRows(v_grad.rows(), RowsFrom(grads.v, head, origin), positions, size);
    };
    const auto run = [&](Range tokens, int64_t first_position) {
      const Range positions = {first_position, first_position + tokens.size()};
      const int64_t origin = tokens.begin - first_position;
      CopyRows(RowsFrom(in.k, key_head, origin), k.rows(), positions, size);
      CopyRows(RowsFrom(in.v, key_head, origin), v.rows(), positions, size);
      AttentionLoops::Block block = CausalBlock(positions, size, scale, options);
      block.q = RowsFrom(in.q, head, origin);
      block.k = k.rows();
      block.v = v.rows();
      block.output = RowsFrom(result.output, head, origin);
      block.log_sum_exp = RowsFrom(result.log_sum_exp, head, origin);
      if (!is_backward) return AttentionLoops::Best().Forward(block);
      k_grad.Clear(positions);
      v_grad.Clear(positions);
      AttentionLoops::Best().Backward(
          block, {RowsFrom(output_grad, head, origin), RowsFrom(grads.q, head, origin),
                  k_grad.rows(), v_grad.rows()});
      store_grads(positions, origin);
    };
    run(tree.trunk, 0);
    for (const Range branch : tree.branches) run(branch, tree.trunk.size());
    if (is_backward && !tree.branches.empty())
      store_grads({0, tree.trunk.size()}, tree.trunk.begin);
  }

  Qkv in;
  std::vector<TokenTree> trees;
  AttentionOptions options;
  float scale = 1;
  Attended result;
  at::Tensor output_grad;
  Qkv grads;  // The keys and values have one for each query head.
};

class OrderedCachedAttention : public ForFloats<CachedAttentionKernel> {
 public:
  // The buffer starts where the tile of the first visible key does, and the window hides the rest.
  at::Tensor Attend(const at::Tensor& q, const at::Tensor& keys, const at::Tensor& values,
                    const CacheReads& reads, const AttentionOptions& options) const override {
    const at::Tensor queries = PaddedHeads(q);
    const Attended result = Attended::Empty(queries);
    const int64_t size = queries.size(2), group = q.size(1) / keys.size(0);
    OnThreadsByTask(q.size(0) * keys.size(0), [&](int64_t task) {
      const int64_t sequence = task / keys.size(0), key_head = task % keys.size(0);
      const auto& [prompt, own, first_position] = reads.sequences[sequence];
      const int64_t visible = prompt.size() + own.size();
      const int64_t end = first_position % AttentionLoops::kKeysOfTile + visible;
      SequenceBuffer k(end, size), v(end, size);
      for (const auto& [cache, buffer] : {std::pair(&keys, &k), {&values, &v}}) {
        const TokenRows cached = {FloatRows(*cache)[key_head], q.size(2)};
        for (int64_t place = end - visible; const Range rows : {prompt, own}) {
          for (int64_t row = rows.begin; row < rows.end; ++row)
            std::copy_n(cached[row], q.size(2), buffer->rows()[place++]);
        }
      }
      AttentionLoops::Block block = CausalBlock(
          {end - 1, end}, size, static_cast<float>(options.ScaleFor(q.size(2))), options);
      block.window = visible;
      block.k = k.rows();
      block.v = v.rows();
      for (int64_t head = key_head * group; head < (key_head + 1) * group; ++head) {
        const auto at_every_position = [&](const at::Tensor& x) {
          return TokenRows{RowsFrom(x, head, sequence).data, 0};
        };
        block.q = at_every_position(queries);
        block.output = at_every_position(result.output);
        block.log_sum_exp = at_every_position(result.log_sum_exp);
        AttentionLoops::Best().Forward(block);
      }
    });
    return result.output.narrow(2, 0, q.size(2));
  }
};
KEEL_REGISTER_KERNEL(CachedAttentionKernel, kExactKernel, OrderedCachedAttention, c10::kCPU, -2);

}  // namespace

WholeAttention AttendInOrder(const Qkv& in, const std::vector<TokenTree>& trees,
                             const AttentionOptions& options) {
  const int64_t size = in.q.size(2);
  TreeAttention pass = {{PaddedHeads(in.q), PaddedHeads(in.k), PaddedHeads(in.v)},
                        trees,
                        options,
                        static_cast<float>(options.ScaleFor(size))};
  pass.result = Attended::Empty(pass.in.q);
  pass.Run();
  return {
      pass.result.output.narrow(2, 0, size), [pass, size](const at::Tensor& output_grad) mutable {
        const at::Tensor& q = pass.in.q;
        pass.output_grad = PaddedHeads(output_grad);
        pass.grads = {q.new_zeros(q.sizes()), q.new_empty(q.sizes()), q.new_empty(q.sizes())};
        pass.Run();
        const auto of_keys = [&](const at::Tensor& x) {
          return SumHeadsInOrder(x.narrow(2, 0, size), pass.in.k.size(1));
        };
        return Qkv{pass.grads.q.narrow(2, 0, size), of_keys(pass.grads.k), of_keys(pass.grads.v)};
      }};
}

at::Tensor SumHeadsInOrder(const at::Tensor& x, int64_t groups) {
  if (x.size(1) == groups) return x;
  const at::Tensor grouped = x.unflatten(1, {groups, x.size(1) / groups});
  at::Tensor sum = grouped.select(2, 0).clone(at::MemoryFormat::Contiguous);
  for (int64_t head = 1; head < grouped.size(2); ++head) sum.add_(grouped.select(2, head));
  return sum;
}

}  // namespace keel
