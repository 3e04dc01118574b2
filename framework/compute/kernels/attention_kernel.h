// The kernels behind AttentionPlan.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/compute/kernels/kernel.h"

namespace keel {

// As in attention_plan.h, except that there is at least one block and one head.
class AttentionKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "attention";

  virtual void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const;
  virtual void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                        const at::Tensor& output_grad, const Qkv& grads) const;
  // By default, Forward and Backward with their float32 results.
  virtual WholeAttention AttendAll(const Qkv& in, const AttentionPlan& plan) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;

 protected:
  // Merges the attention over one more block into `merged`, whose queries are the same.
  static void Merge(const Attended& merged, const Attended& block, bool is_first);
};

}  // namespace keel
