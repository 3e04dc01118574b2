// Attention for libraries that take many sequences of different lengths in one call.
#pragma once

#include <cstdint>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/varlen_calls.h"

namespace keel {

// A subclass makes the library's two calls. varlen_calls.h decides what goes into each.
class VarlenAttention : public AttentionKernel {
 public:
  void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const final;
  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const final;
  WholeAttention AttendAll(const Qkv& in, const AttentionPlan& plan) const final;

  // One call's sequences. None is empty. A causal one has as many keys as queries, or more if the
  // rules allow it.
  struct Sequences {
    Qkv in;                   // Each head's numbers are adjacent.
    at::Tensor query_starts;  // [sequences + 1], int32, on the device.
    at::Tensor key_starts;
    int64_t most_queries = 0;
    int64_t most_keys = 0;
    bool causal = false;
  };

 private:
  virtual VarlenRules Rules(c10::Device device) const = 0;
  // The output is of the inputs' type, and the log-sum-exp is [heads, queries], as libraries have
  // it.
  virtual Attended Attend(const Sequences& sequences) const = 0;
  // `merged`, in that form, and `grad` are contiguous.
  virtual Qkv Differentiate(const Sequences& sequences, const Attended& merged,
                            const at::Tensor& grad) const = 0;

  VarlenTarget TargetOf(const Qkv& in) const;
  std::shared_ptr<const std::vector<VarlenCall>> MergedCalls(const Qkv& in,
                                                             const AttentionPlan& plan) const;
  // `merged` and `grad` have the call's packed rows. The results have them without the padding.
  Qkv DifferentiateCall(const VarlenCall& call, const Qkv& in, const Attended& merged,
                        const at::Tensor& grad) const;
};

}  // namespace keel
