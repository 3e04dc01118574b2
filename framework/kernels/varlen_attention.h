// Attention for libraries that take many sequences of different lengths in one call.
#pragma once

#include <cstdint>
#include <span>

#include "framework/kernels/attention_kernel.h"

namespace keel {

// It lays the blocks end to end in as few calls as it can, and merges their results.
class VarlenAttention : public AttentionKernel {
 public:
  void Forward(const Qkv& in, std::span<const AttentionBlock> blocks,
               const Attended& result) const final;
  void Backward(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const final;

  // One call's sequences. None is empty, and if they are causal, each has as many keys as queries.
  struct Sequences {
    Qkv in;                   // Each head's numbers are adjacent.
    at::Tensor query_starts;  // [sequences + 1], int32, on the device.
    at::Tensor key_starts;
    int64_t most_queries = 0;
    int64_t most_keys = 0;
    bool causal = false;
  };

 private:
  // The output is of the inputs' type, and the log-sum-exp is [heads, queries], as libraries have
  // it.
  virtual Attended Attend(const Sequences& sequences) const = 0;
  // `merged`, in that form, and `grad` are contiguous.
  virtual Qkv Differentiate(const Sequences& sequences, const Attended& merged,
                            const at::Tensor& grad) const = 0;
};

}  // namespace keel
