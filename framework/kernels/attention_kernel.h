// The kernels behind AttendBlocks.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "framework/kernels/flash_attention.h"
#include "framework/kernels/kernel.h"

namespace keel {

// As in flash_attention.h, except that no block is empty and there is at least one head.
class AttentionKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "attention";

  virtual void Forward(const Qkv& in, std::span<const AttentionBlock> blocks,
                       const Attended& result) const;
  virtual void Backward(const Qkv& in, std::span<const AttentionBlock> blocks,
                        const Attended& result, const at::Tensor& output_grad,
                        const Qkv& grads) const;

  std::vector<at::Tensor> Exercise(const KernelUse& use) const final;

 protected:
  // Merges the attention over one more block into `merged`, whose queries are the same.
  static void Merge(const Attended& merged, const Attended& block, bool is_first);
};

}  // namespace keel
