// Attention through ATen's flash attention for the CPU, with one call for each block.

#include <ATen/ATen.h>

#include "framework/compute/kernels/attention_kernel.h"

namespace keel {
namespace {

// Returns a view of some tokens of `x` in ATen's layout.
// [tokens, heads, ...] -> [1, heads, tokens, ...]
at::Tensor HeadsFirst(const at::Tensor& x, Range tokens) {
  return x.narrow(0, tokens.begin, tokens.size()).transpose(0, 1).unsqueeze(0);
}

// A reversed block is causal once its tokens are in the opposite order. This is its own inverse.
at::Tensor InCausalOrder(const at::Tensor& x, BlockMask mask) {
  return mask == BlockMask::kReversed ? x.flip(2) : x;
}

// ATen's operator has no soft cap, so the reference computes a layer that has one.
class AtenAttention : public AttentionKernel {
 public:
  void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const override {
    if (plan.options().soft_cap > 0) return AttentionKernel::Forward(in, plan, result);
    for (const auto& [queries, keys, mask] : plan.blocks()) {
      const auto input = [&](const at::Tensor& x, Range tokens) {
        return InCausalOrder(HeadsFirst(x, tokens), mask);
      };
      const auto [output, log_sum_exp] = at::_scaled_dot_product_flash_attention_for_cpu(
          input(in.q, queries), input(in.k, keys), input(in.v, keys), /*dropout_p=*/0,
          mask != BlockMask::kNone, /*attn_mask=*/{}, plan.options().scale);
      Merge({HeadsFirst(result.output, queries), HeadsFirst(result.log_sum_exp, queries)},
            {InCausalOrder(output, mask), InCausalOrder(log_sum_exp, mask)},
            mask == BlockMask::kCausal);
    }
  }

  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    if (plan.options().soft_cap > 0)
      return AttentionKernel::Backward(in, plan, result, output_grad, grads);
    const at::Tensor output = result.output.to(in.q.scalar_type());
    for (const auto& [queries, keys, mask] : plan.blocks()) {
      const auto input = [&](const at::Tensor& x, Range tokens) {
        return InCausalOrder(HeadsFirst(x, tokens), mask);
      };
      const auto [q_grad, k_grad, v_grad] =
          at::_scaled_dot_product_flash_attention_for_cpu_backward(
              input(output_grad, queries), input(in.q, queries), input(in.k, keys),
              input(in.v, keys), input(output, queries), input(result.log_sum_exp, queries),
              /*dropout_p=*/0, mask != BlockMask::kNone, /*attn_mask=*/{}, plan.options().scale);
      HeadsFirst(grads.q, queries).add_(InCausalOrder(q_grad, mask));
      HeadsFirst(grads.k, keys).add_(InCausalOrder(k_grad, mask));
      HeadsFirst(grads.v, keys).add_(InCausalOrder(v_grad, mask));
    }
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "aten", AtenAttention, c10::kCPU, 1);

}  // namespace
}  // namespace keel
