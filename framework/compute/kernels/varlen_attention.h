// The base class for attention kernels that call a variable-length (varlen) attention library,
// which takes many sequences of different lengths in one call.
#pragma once

#include <cstdint>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/varlen_calls.h"

namespace keel {

// A subclass implements the library's forward and backward calls. varlen_calls.h decides which
// sequences go into each call. None of these libraries has a soft cap, so the reference computes a
// layer that has one.
class VarlenAttention : public AttentionKernel {
 public:
  void Forward(const Qkv& in, const AttentionPlan& plan, const Attended& result) const final;
  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const final;
  WholeAttention AttendAll(const Qkv& in, const AttentionPlan& plan) const final;

  // The inputs of one call. No sequence is empty. A causal sequence has as many keys as queries,
  // unless VarlenRules::aligns_bottom_right allows it more.
  struct Sequences {
    Qkv in;                   // The last dimension has stride 1.
    at::Tensor query_starts;  // [sequences + 1], int32, on the device.
    at::Tensor key_starts;
    int64_t most_queries = 0;
    int64_t most_keys = 0;
    bool causal = false;
    AttentionOptions options;  // It has no soft cap, and no window unless VarlenRules::has_windows.
  };

 private:
  virtual VarlenRules Rules(c10::Device device) const = 0;
  // Runs the library's forward pass. The output has the type of the inputs, and the log-sum-exp is
  // [heads, queries], which is the libraries' layout.
  virtual Attended Attend(const Sequences& sequences) const = 0;
  // Runs the library's backward pass. `merged` has the layout that Attend returns. Both `merged`
  // and `grad` are contiguous.
  virtual Qkv Differentiate(const Sequences& sequences, const Attended& merged,
                            const at::Tensor& grad) const = 0;

  VarlenTarget TargetOf(const Qkv& in) const;
  std::shared_ptr<const std::vector<VarlenCall>> MergedCalls(const Qkv& in,
                                                             const AttentionPlan& plan) const;
  // Runs the backward pass of one call. `merged` and `grad` hold the call's packed rows, including
  // the padding. The returned gradients hold the packed rows without the padding.
  Qkv DifferentiateCall(const VarlenCall& call, const AttentionOptions& options, const Qkv& in,
                        const Attended& merged, const at::Tensor& grad) const;
};

}  // namespace keel
