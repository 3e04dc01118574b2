#include "framework/kernels/flash_attention.h"

#include <ATen/ATen.h>

#include "framework/base/status.h"
#include "framework/kernels/autograd.h"

namespace keel {
namespace {

// Some tokens of x in ATen's order, as a view. [tokens, heads, ...] -> [1, heads, tokens, ...]
at::Tensor HeadsFirst(const at::Tensor& x, Range tokens) {
  return x.narrow(0, tokens.begin, tokens.size()).transpose(0, 1).unsqueeze(0);
}

// ATen's CPU operator kills the process on an empty dimension, and is silently wrong for uneven
// groups of heads.
bool HasWork(const Qkv& in, const AttentionBlock& block) {
  if (block.queries.empty() || block.keys.empty() || in.q.size(1) == 0) return false;
  KEEL_CHECK(in.q.size(1) % in.k.size(1) == 0);
  KEEL_CHECK(!block.causal || block.queries.size() == block.keys.size());
  return true;
}

}  // namespace

Attended Attended::Empty(const at::Tensor& q) {
  const at::TensorOptions wide = q.options().dtype(WideType(q.scalar_type()));
  return {at::empty(q.sizes(), wide), at::empty({q.size(0), q.size(1)}, wide)};
}

void AttendBlocks(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result) {
  for (const AttentionBlock& block : blocks) {
    if (!HasWork(in, block)) continue;
    const auto [output, log_sum_exp] = at::_scaled_dot_product_flash_attention_for_cpu(
        HeadsFirst(in.q, block.queries), HeadsFirst(in.k, block.keys), HeadsFirst(in.v, block.keys),
        /*dropout_p=*/0, block.causal);
    const at::Tensor merged = HeadsFirst(result.output, block.queries);
    const at::Tensor merged_log_sum_exp = HeadsFirst(result.log_sum_exp, block.queries);
    if (block.causal) {
      merged.copy_(output);
      merged_log_sum_exp.copy_(log_sum_exp);
    } else {
      merged.lerp_(Widened(output), (log_sum_exp - merged_log_sum_exp).sigmoid_().unsqueeze(-1));
      merged_log_sum_exp.copy_(at::logaddexp(merged_log_sum_exp, log_sum_exp));
    }
  }
}

void AttendBlocksBackward(const Qkv& in, std::span<const AttentionBlock> blocks,
                          const Attended& result, const at::Tensor& output_grad, const Qkv& grads) {
  const at::Tensor output = result.output.to(in.q.scalar_type());
  const at::Tensor grad = output_grad.contiguous();
  for (const AttentionBlock& block : blocks) {
    if (!HasWork(in, block)) continue;
    const auto [q_grad, k_grad, v_grad] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        HeadsFirst(grad, block.queries), HeadsFirst(in.q, block.queries),
        HeadsFirst(in.k, block.keys), HeadsFirst(in.v, block.keys),
        HeadsFirst(output, block.queries), HeadsFirst(result.log_sum_exp, block.queries),
        /*dropout_p=*/0, block.causal);
    HeadsFirst(grads.q, block.queries).add_(q_grad);
    HeadsFirst(grads.k, block.keys).add_(k_grad);
    HeadsFirst(grads.v, block.keys).add_(v_grad);
  }
}

}  // namespace keel
