// The attention of run.exact = "full". A query goes through its sequence's keys in fixed tiles, in
// the order of their positions. So its result is the same in training, in a prefill and in
// decoding, and whether or not its prompt is shared.
#pragma once

#include <vector>

#include "framework/compute/kernels/attention_plan.h"

namespace keel {

// The tokens of one example. Each branch is a response that continues the trunk.
struct TokenTree {
  Range trunk;
  std::vector<Range> branches;
};

// Computes causal attention within each tree. The trees must cover all tokens.
WholeAttention AttendInOrder(const Qkv& in, const std::vector<TokenTree>& trees,
                             const AttentionOptions& options);

// Sums each group of consecutive heads, from first to last.
// [tokens, groups x heads, head_dim] -> [tokens, groups, head_dim]
at::Tensor SumHeadsInOrder(const at::Tensor& x, int64_t groups);

}  // namespace keel
