// The interface of the attention kernels, which AttentionPlan calls.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/compute/kernels/kernel.h"

namespace keel {

// The functions have the contracts of AttentionPlan's functions of the same names. A kernel may
// also assume that there is at least one block and one head.
class AttentionKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "attention";

  virtual void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const;
  virtual void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                        const at::Tensor& output_grad, const Qkv& grads) const;
  // The default implementation calls Forward and Backward, whose results are float32 or wider.
  virtual WholeAttention AttendAll(const Qkv& in, const AttentionPlan& plan) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;

 protected:
  // Merges one block's attention into `merged`, weighting both by their log-sum-exp. Both must
  // cover the same queries. With `is_first`, the block overwrites `merged`.
  static void Merge(const Attended& merged, const Attended& block, bool is_first);
};

}  // namespace keel
