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

// A run of consecutive tokens in a micro-batch, with causal attention among them. If `prefix` is
// set, they also attend to all of the segment with that index, a prompt that several responses
// share.
struct Segment {
  Range tokens;
  std::optional<size_t> prefix;
};

// A range of a model's query heads, and the key heads that they use under grouped-query attention.
struct Heads {
  Range keys() const {
    const int64_t first = queries.begin / queries_per_key;
    return {first, queries.empty() ? first : DivideRoundingUp(queries.end, queries_per_key)};
  }
  // Returns whether each head of keys() serves the same number of these query heads.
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

  // Returns the indices of the micro-batch's tokens that this rank holds, in their local order.
  virtual const std::vector<int64_t>& tokens() const = 0;

  // Computes attention, differentiably. `in` holds this rank's tokens(), with the heads
  // `heads.queries` and `heads.keys()`. The ranks that share the micro-batch must call this
  // together. Returns [tokens, query heads, head_dim].
  virtual at::Tensor Attend(const Qkv& in, const Heads& heads) const = 0;

  // Like Attend, with a sliding window, a soft cap or another scale. The default can only scale the
  // queries, and throws an error that names any other option.
  virtual at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                                const AttentionOptions& options) const;
};

// The base class for an Attention that supports all options.
class AttentionWithOptions : public Attention {
 public:
  at::Tensor Attend(const Qkv& in, const Heads& heads) const final {
    return AttendWith(in, heads, {});
  }
  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override = 0;
};

// Returns the position of each token of a micro-batch within its own sequence.
std::vector<int64_t> PositionsOfTokens(const std::vector<Segment>& segments);

// Attention on a rank that holds the whole micro-batch.
std::shared_ptr<const Attention> LocalAttention(const std::vector<Segment>& segments);

// Returns `in` unchanged if heads.is_even(). Otherwise it repeats the key and value heads so that
// each query head has its own. It is differentiable.
Qkv WithEvenGroups(const Qkv& in, const Heads& heads);

// The extension point for splitting a micro-batch's tokens over a group of ranks.
class AttentionExchange {
 public:
  static constexpr std::string_view kKind = "attention exchange";

  virtual ~AttentionExchange() = default;

  // Returns false if Split replaces `inner` instead of calling it. Such an exchange cannot be
  // applied to a micro-batch that another has already split.
  virtual bool wraps() const { return true; }

  // Returns an Attention that divides the tokens of `inner` among the ranks of `group`, which has
  // at least two.
  virtual std::shared_ptr<const Attention> Split(std::shared_ptr<const Attention> inner,
                                                 const std::vector<Segment>& segments,
                                                 const Group& group) const = 0;
};

}  // namespace keel
