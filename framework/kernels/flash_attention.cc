#include "framework/kernels/flash_attention.h"

#include <vector>

#include <ATen/ATen.h>

#include "framework/kernels/attention_kernel.h"
#include "framework/kernels/autograd.h"

namespace keel {
namespace {

// ATen's CPU operator kills the process on an empty dimension, and is silently wrong for uneven
// groups of heads.
std::vector<AttentionBlock> WithWork(const Qkv& in, std::span<const AttentionBlock> blocks) {
  std::vector<AttentionBlock> kept;
  for (const AttentionBlock& block : blocks) {
    if (block.queries.empty() || block.keys.empty() || in.q.size(1) == 0) continue;
    KEEL_CHECK(in.q.size(1) % in.k.size(1) == 0);
    KEEL_CHECK(!block.causal || block.queries.size() == block.keys.size());
    kept.push_back(block);
  }
  return kept;
}

}  // namespace

Attended Attended::Empty(const at::Tensor& q) {
  const at::TensorOptions wide = q.options().dtype(WideType(q.scalar_type()));
  return {at::empty(q.sizes(), wide), at::empty({q.size(0), q.size(1)}, wide)};
}

void AttendBlocks(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result) {
  const std::vector<AttentionBlock> work = WithWork(in, blocks);
  if (!work.empty()) KernelFor<AttentionKernel>(in.q).Forward(in, work, result);
}

void AttendBlocksBackward(const Qkv& in, std::span<const AttentionBlock> blocks,
                          const Attended& result, const at::Tensor& output_grad, const Qkv& grads) {
  const std::vector<AttentionBlock> work = WithWork(in, blocks);
  if (!work.empty())
    KernelFor<AttentionKernel>(in.q).Backward(in, work, result, output_grad.contiguous(), grads);
}

}  // namespace keel
