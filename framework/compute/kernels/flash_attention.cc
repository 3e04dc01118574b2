#include "framework/compute/kernels/flash_attention.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {

Attended Attended::Empty(const at::Tensor& q) {
  const at::TensorOptions wide = q.options().dtype(WideType(q.scalar_type()));
  return {at::empty(q.sizes(), wide), at::empty({q.size(0), q.size(1)}, wide)};
}

void AttendBlocks(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result) {
  AttentionPlan(blocks).Forward(in, result);
}

void AttendBlocksBackward(const Qkv& in, std::span<const AttentionBlock> blocks,
                          const Attended& result, const at::Tensor& output_grad, const Qkv& grads) {
  AttentionPlan(blocks).Backward(in, result, output_grad, grads);
}

}  // namespace keel
