// The attention primitive on which all attention is built. It attends a range of queries to a range
// of keys, and merges such partial results by their log-sum-exp.
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include <ATen/core/Tensor.h>

#include "framework/core/base/range.h"

namespace keel {

// A range of query tokens that attends to a range of key tokens. A causal block must be square, and
// must come before every other block of its queries, because it initialises their result.
struct AttentionBlock {
  Range queries;
  Range keys;
  bool causal = false;
};

// How a layer's attention differs from plain causal attention.
struct AttentionOptions {
  double ScaleFor(int64_t head_dim) const {
    return scale.value_or(1 / std::sqrt(static_cast<double>(head_dim)));
  }

  // If above 0, a query sees only the keys at the last `window` positions, its own included.
  int64_t window = 0;
  // If above 0, each scaled score s becomes soft_cap * tanh(s / soft_cap).
  double soft_cap = 0;
  std::optional<double> scale;  // The factor on q . k. By default it is 1 / sqrt(head_dim).
};

// The number of query heads must be a multiple of the number of key heads.
struct Qkv {
  at::Tensor q;  // [queries, query_heads, head_dim]
  at::Tensor k;  // [keys, key_heads, head_dim]
  at::Tensor v;  // [keys, key_heads, head_dim]
};

// The running attention result of some queries over the blocks merged so far. It is float32 or
// wider.
struct Attended {
  // Allocates an uninitialised result for the queries `q`.
  static Attended Empty(const at::Tensor& q);

  at::Tensor output;       // [queries, query_heads, head_dim]
  at::Tensor log_sum_exp;  // [queries, query_heads]
};

// Merges each block's attention into `result`.
void AttendBlocks(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result);

// Adds each block's gradients to `grads`. `result` must be the final forward result, merged over
// all blocks of these queries.
void AttendBlocksBackward(const Qkv& in, std::span<const AttentionBlock> blocks,
                          const Attended& result, const at::Tensor& output_grad, const Qkv& grads);

}  // namespace keel
