#include "framework/compute/kernels/attention_plan.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/attention_kernel.h"

namespace keel {

AttentionPlan::AttentionPlan(std::span<const AttentionBlock> blocks, TokenPositions positions) {
  shared_->positions = std::move(positions);
  std::vector<MaskedBlock>& whole = shared_->blocks[0];
  for (const auto& [queries, keys, causal] : blocks) {
    if (queries.empty() || keys.empty()) continue;
    whole.push_back({queries, keys, causal ? BlockMask::kCausal : BlockMask::kNone});
  }
}

AttentionPlan AttentionPlan::With(const AttentionOptions& options) const {
  const auto [place, is_new] = shared_->blocks.try_emplace(options.window);
  if (is_new) place->second = WithinWindow(whole_blocks(), shared_->positions, options.window);
  AttentionPlan changed = *this;
  changed.options_ = options;
  return changed;
}

// These checks protect ATen's CPU attention operator. It crashes on an empty dimension, and
// silently gives wrong results if the query heads are not a multiple of the key heads.
bool AttentionPlan::HasWork(const Qkv& in) const {
  if (blocks().empty() || in.q.size(1) == 0) return false;
  KEEL_CHECK(in.q.size(1) % in.k.size(1) == 0);
  for (const MaskedBlock& block : blocks())
    KEEL_CHECK(block.mask == BlockMask::kNone || block.queries.size() == block.keys.size());
  return true;
}

void AttentionPlan::Forward(const Qkv& in, const Attended& result) const {
  if (HasWork(in)) KernelFor<AttentionKernel>(in.q).Forward(in, *this, result);
}

void AttentionPlan::Backward(const Qkv& in, const Attended& result, const at::Tensor& output_grad,
                             const Qkv& grads) const {
  if (HasWork(in))
    KernelFor<AttentionKernel>(in.q).Backward(in, *this, result, output_grad.contiguous(), grads);
}

WholeAttention AttentionPlan::AttendAll(const Qkv& in) const {
  if (HasWork(in)) return KernelFor<AttentionKernel>(in.q).AttendAll(in, *this);
  return {at::zeros_like(in.q), [in](const at::Tensor& /*output_grad*/) {
            return Qkv{at::zeros_like(in.q), at::zeros_like(in.k), at::zeros_like(in.v)};
          }};
}

}  // namespace keel
