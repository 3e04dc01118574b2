// The one attention primitive: these queries over these keys, causal or not, merged by log-sum-exp.
#pragma once

#include <span>

#include <ATen/core/Tensor.h>

#include "framework/core/base/range.h"

namespace keel {

// Ranges of tokens. A causal block is square, and is the first block that each of its queries
// meets.
struct AttentionBlock {
  Range queries;
  Range keys;
  bool causal = false;
};

// The query heads divide evenly among the key heads.
struct Qkv {
  at::Tensor q;  // [queries, query_heads, head_dim]
  at::Tensor k;  // [keys, key_heads, head_dim]
  at::Tensor v;  // [keys, key_heads, head_dim]
};

// The attention of some queries over the blocks seen so far, in float32 or wider.
struct Attended {
  static Attended Empty(const at::Tensor& q);

  at::Tensor output;       // [queries, query_heads, head_dim]
  at::Tensor log_sum_exp;  // [queries, query_heads]
};

// Merges each block's attention into `result`.
void AttendBlocks(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result);

// Adds each block's gradients to `grads`. `result` is the merge of all blocks of these queries.
void AttendBlocksBackward(const Qkv& in, std::span<const AttentionBlock> blocks,
                          const Attended& result, const at::Tensor& output_grad, const Qkv& grads);

}  // namespace keel
