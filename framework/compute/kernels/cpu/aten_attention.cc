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

class AtenAttention : public AttentionKernel {
 public:
  void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const override {
    for (const auto& [queries, keys, causal] : plan.blocks()) {
      const auto [output, log_sum_exp] = at::_scaled_dot_product_flash_attention_for_cpu(
          HeadsFirst(in.q, queries), HeadsFirst(in.k, keys), HeadsFirst(in.v, keys),
          /*dropout_p=*/0, causal);
      Merge({HeadsFirst(result.output, queries), HeadsFirst(result.log_sum_exp, queries)},
            {output, log_sum_exp}, causal);
    }
  }

  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    const at::Tensor output = result.output.to(in.q.scalar_type());
    for (const auto& [queries, keys, causal] : plan.blocks()) {
      const auto [q_grad, k_grad, v_grad] =
          at::_scaled_dot_product_flash_attention_for_cpu_backward(
              HeadsFirst(output_grad, queries), HeadsFirst(in.q, queries), HeadsFirst(in.k, keys),
              HeadsFirst(in.v, keys), HeadsFirst(output, queries),
              HeadsFirst(result.log_sum_exp, queries), /*dropout_p=*/0, causal);
      HeadsFirst(grads.q, queries).add_(q_grad);
      HeadsFirst(grads.k, keys).add_(k_grad);
      HeadsFirst(grads.v, keys).add_(v_grad);
    }
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "aten", AtenAttention, c10::kCPU, 1);

}  // namespace
}  // namespace keel
