// Attention over one micro-batch, as one rank sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/flash_attention.h"
#include "framework/core/base/range.h"

namespace keel {

// Consecutive tokens of a micro-batch, each of which attends to those before it, and to all of the
// segment `prefix`: a prompt that several responses share.
struct Segment {
  Range tokens;
  std::optional<size_t> prefix;
};

// Some of a model's query heads, and the key heads that they use.
struct Heads {
  Range keys() const {
    const int64_t first = queries.begin / queries_per_key;
    return {first, queries.empty() ? first : DivideRoundingUp(queries.end, queries_per_key)};
  }
  // Whether each of those key heads serves equally many of the query heads.
  bool is_even() const;
  Heads Part(int64_t index, int64_t parts) const {
    return {queries.Part(index, parts), queries_per_key};
  }

  Range queries;
  int64_t queries_per_key = 1;
};

class Attention {
 public:
  virtual ~Attention() = default;

  // The tokens of the micro-batch that this rank holds, in the order in which it holds them.
  virtual const std::vector<int64_t>& tokens() const = 0;

  // Differentiable. `in` has those tokens, with the heads `heads.queries` and `heads.keys()`. The
  // ranks that share the micro-batch call this together. Returns [tokens, query heads, head_dim].
  virtual at::Tensor Attend(const Qkv& in, const Heads& heads) const = 0;
};

// Attention on a rank that holds the whole micro-batch.
std::shared_ptr<const Attention> LocalAttention(const std::vector<Segment>& segments);

// Repeats key heads where the query heads do not divide evenly among them. Differentiable.
Qkv WithEvenGroups(const Qkv& in, const Heads& heads);

// The extension point for splitting a micro-batch's tokens over a group of ranks.
class AttentionExchange {
 public:
  static constexpr std::string_view kKind = "attention exchange";

  virtual ~AttentionExchange() = default;

  // False if it replaces `inner`, and so can only be the first to split a micro-batch.
  virtual bool wraps() const { return true; }

  // Shares the tokens of `inner` among the two or more ranks of `group`.
  virtual std::shared_ptr<const Attention> Split(std::shared_ptr<const Attention> inner,
                                                 const std::vector<Segment>& segments,
                                                 const Group& group) const = 0;
};

}  // namespace keel
