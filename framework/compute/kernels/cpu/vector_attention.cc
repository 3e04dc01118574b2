// Keel's own tiled flash attention, as a multithreaded SIMD kernel for the CPU.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/cpu/attention_tasks.h"
#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/simd/attention_loops.h"

namespace keel {
namespace {

// Returns one head's rows of a [tokens, heads, ...] tensor, starting at `tokens.begin`.
AttentionLoops::Rows HeadRows(const at::Tensor& x, int64_t head, Range tokens) {
  return {x.data_ptr<float>() + tokens.begin * x.stride(0) + head * x.stride(1), x.stride(0)};
}

// Makes each head's rows contiguous. With a large stride they would compete for a few cache sets.
at::Tensor ByHead(const at::Tensor& x) { return x.transpose(0, 1).contiguous().transpose(0, 1); }

// Calls `visit(head, slot, block, rows)` for each stripe of queries. The slot is an index below
// heads x parts, and tasks that work on the same keys never have the same slot.
template <typename Visit>
void ForEachStripe(const Qkv& given, const AttentionOptions& options, const AttentionTasks& tasks,
                   const Attended& result, const Visit& visit) {
  const Qkv in = {given.q.stride(2) == 1 ? given.q : given.q.contiguous(), ByHead(given.k),
                  ByHead(given.v)};
  const int64_t group = in.q.size(1) / in.k.size(1);
  tasks.Run([&](int64_t head, int64_t part, const MaskedBlock& block, Range stripe) {
    const auto& [queries, keys, mask] = block;
    visit(head, head * tasks.parts() + part, block,
          {keys.size(), in.q.size(2), block.causal(), mask == BlockMask::kReversed,
           static_cast<float>(options.ScaleFor(in.q.size(2))), static_cast<float>(options.soft_cap),
           HeadRows(in.q, head, queries), HeadRows(in.k, head / group, keys),
           HeadRows(in.v, head / group, keys), HeadRows(result.output, head, queries),
           HeadRows(result.log_sum_exp, head, queries), stripe.begin - queries.begin,
           stripe.end - queries.begin});
  });
}

class VectorAttention : public ForFloats<AttentionKernel> {
 public:
  std::string WhyUnsupported(const KernelUse& use) const override {
    const auto fits = [](int64_t size) { return size % AttentionLoops::kSizeUnit == 0; };
    return std::ranges::all_of(use.head_dims, fits)
               ? ForFloats::WhyUnsupported(use)
               : "it needs a head_dim that is a multiple of 16";
  }

  void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const override {
    if (!Supports(in, result.output)) return AttentionKernel::Forward(in, plan, result);
    const AttentionLoops& loops = AttentionLoops::Best();
    ForEachStripe(in, plan.options(), AttentionTasks(plan.blocks(), in.q.size(1)), result,
                  [&](int64_t /*head*/, int64_t /*slot*/, const MaskedBlock& /*block*/,
                      const AttentionLoops::Block& rows) { loops.Forward(rows); });
  }

  // Each slot has its own partial gradients for the keys and values, so that no two tasks write to
  // the same memory.
  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    if (!Supports(in, result.output) || !Supports(in, grads.q))
      return AttentionKernel::Backward(in, plan, result, output_grad, grads);
    const AttentionTasks tasks(plan.blocks(), in.q.size(1));
    const at::Tensor sums =
        in.k.new_zeros({2, in.q.size(1) * tasks.parts(), in.k.size(0), in.k.size(2)});
    const at::Tensor k_sums = sums[0].transpose(0, 1);
    const at::Tensor v_sums = sums[1].transpose(0, 1);
    const AttentionLoops& loops = AttentionLoops::Best();
    ForEachStripe(in, plan.options(), tasks, result,
                  [&](int64_t head, int64_t slot, const MaskedBlock& block,
                      const AttentionLoops::Block& rows) {
                    loops.Backward(rows, {HeadRows(output_grad, head, block.queries),
                                          HeadRows(grads.q, head, block.queries),
                                          HeadRows(k_sums, slot, block.keys),
                                          HeadRows(v_sums, slot, block.keys)});
                  });
    const at::Tensor by_key_head = sums.unflatten(1, {in.k.size(1), -1}).sum(2).transpose(1, 2);
    grads.k.add_(by_key_head[0]);
    grads.v.add_(by_key_head[1]);
  }

 private:
  // A plugin may pass another head size than its model declares, or results with other strides.
  static bool Supports(const Qkv& in, const at::Tensor& written) {
    return in.q.size(2) % AttentionLoops::kSizeUnit == 0 && written.stride(2) == 1;
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "vector", VectorAttention, c10::kCPU, 2);

}  // namespace
}  // namespace keel
