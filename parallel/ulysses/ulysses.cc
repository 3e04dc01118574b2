// Ulysses sequence parallelism.
//
// Outside attention, a rank holds some of the tokens with all of their heads. An all-to-all gives
// it all tokens with some of the heads, so that attention is an ordinary local call. A second
// all-to-all restores the split by token. Neither tokens nor heads need to divide evenly: a rank
// may hold none, and a key head is sent to every rank whose query heads use it.
//
// With overlap, a rank's heads are sent in two chunks. The second chunk is received during
// attention on the first, and the first chunk's output is sent during attention on the second.

#include <algorithm>
#include <memory>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/attention.h"
#include "parallel/overlap.h"

namespace keel {
namespace {

using Sizes = std::vector<int64_t>;

// A differentiable all-to-all that is in flight from its construction until Finish.
//
// Autograd runs the nodes of a graph in the reverse order of their creation. So the gradient's
// all-to-all starts at the node that Finish creates and ends at the node that the constructor
// creates, and it overlaps the backward pass of the same work.
class AllToAll {
 public:
  AllToAll(const Group& group, const at::Tensor& flat, const Sizes& sent, const Sizes& received)
      : forward_(Start(group, flat.detach(), sent, received)),
        start_backward_([=, backward = backward_](const at::Tensor& grad) {
          *backward = Start(group, grad, received, sent);
          return std::vector{grad.new_empty({0})};
        }),
        link_(WithBackward(flat.detach().new_empty({0}), {flat},
                           [backward = backward_](const at::Tensor& /*grad*/) {
                             return std::vector{std::exchange(*backward, {}).Wait()};
                           })) {}

  at::Tensor Finish() {
    return WithBackward(std::exchange(forward_, {}).Wait(), {link_}, start_backward_);
  }

 private:
  static PendingTensor Start(const Group& group, const at::Tensor& flat, const Sizes& sent,
                             const Sizes& received) {
    const at::Tensor output = flat.new_empty({c10::sum_integers(received)});
    return {output, group.AllToAll(output, received, flat.contiguous(), sent)};
  }

  PendingTensor forward_;
  std::shared_ptr<PendingTensor> backward_ = std::make_shared<PendingTensor>();
  BackwardFunction start_backward_;
  at::Tensor link_;  // An empty tensor that only connects the two autograd nodes.
};

// The heads that are sent to one rank in one all-to-all.
struct HeadChunk {
  // Returns chunk number `chunk` of a rank's heads `all`, where `chunks` is 1 or 2. The rank's key
  // heads are divided between the chunks. If it has only one key head, its query heads are divided
  // instead, and the key head is sent once, with the first chunk.
  static HeadChunk Of(const Heads& all, int chunk, int chunks) {
    if (all.keys().size() < chunks)
      return {all.Part(chunk, chunks), chunk == 0 ? all.keys() : Range()};
    const Range keys = all.keys().Part(chunk, chunks);
    const Range queries = {std::max(all.queries.begin, keys.begin * all.queries_per_key),
                           std::min(all.queries.end, keys.end * all.queries_per_key)};
    return {{queries, all.queries_per_key}, keys};
  }

  Sizes counts() const { return {heads.queries.size(), sent_keys.size(), sent_keys.size()}; }

  Heads heads;
  Range sent_keys;
};

// Returns a view of `x` for each range of heads. The first head of `x` has the index `first`. The
// ranges must be in order and cover all heads. If they do not overlap, the backward pass is a
// single concatenation.
std::vector<at::Tensor> HeadSlices(const at::Tensor& x, int64_t first,
                                   const std::vector<Range>& ranges) {
  Sizes sizes(ranges.size());
  std::ranges::transform(ranges, sizes.begin(), &Range::size);
  if (c10::sum_integers(sizes) == x.size(1)) return x.split_with_sizes(sizes, 1);
  std::vector<at::Tensor> slices(ranges.size());
  std::ranges::transform(ranges, slices.begin(), [&](Range range) {
    return range.empty() ? x.detach().narrow(1, 0, 0)
                         : x.narrow(1, range.begin - first, range.size());
  });
  return slices;
}

class UlyssesAttention : public AttentionWithOptions {
 public:
  UlyssesAttention(std::shared_ptr<const Attention> inner, Group group, Overlap overlap)
      : inner_(std::move(inner)), group_(std::move(group)), overlap_(std::move(overlap)) {
    const Range mine = TokensOf(group_.rank());
    tokens_.assign(inner_->tokens().begin() + mine.begin, inner_->tokens().begin() + mine.end);
  }

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override {
    const Split split = {heads, overlap_.AppliesTo(in.q) ? 2 : 1, group_.size(), in.q.size(2)};
    std::vector<AllToAll> arriving = ExchangeTokensForHeads(in, split);
    std::vector<AllToAll> leaving;
    Qkv held;
    for (int chunk = 0; chunk < split.chunks; ++chunk) {
      const HeadChunk mine = split.Of(group_.rank(), chunk);
      const std::vector<at::Tensor> parts =
          arriving[chunk]
              .Finish()
              .view({all_tokens(), c10::sum_integers(mine.counts()), split.head_dim})
              .split_with_sizes(mine.counts(), 1);
      const bool has_new_keys = chunk == 0 || !mine.sent_keys.empty();
      held = has_new_keys ? Qkv{parts[0], parts[1], parts[2]} : Qkv{parts[0], held.k, held.v};
      // A chunk without query heads uses no key head, even if it carried one.
      const auto used = [&](const at::Tensor& x) {
        return mine.heads.queries.empty() ? x.narrow(1, 0, 0) : x;
      };
      const at::Tensor output =
          inner_->AttendWith({held.q, used(held.k), used(held.v)}, mine.heads, options);
      leaving.push_back(ExchangeHeadsForTokens(output, split, chunk));
    }
    return JoinHeads(leaving, split);
  }

 private:
  // Describes how one call's heads are divided among ranks and chunks.
  struct Split {
    HeadChunk Of(int rank, int chunk) const {
      return HeadChunk::Of(heads.Part(rank, ranks), chunk, chunks);
    }

    Heads heads;
    int chunks = 1;
    int ranks = 1;
    int64_t head_dim = 0;
  };

  int64_t all_tokens() const { return std::ssize(inner_->tokens()); }
  Range TokensOf(int rank) const { return Range{0, all_tokens()}.Part(rank, group_.size()); }

  // [my tokens, all heads, head_dim] -> for each chunk, [all tokens, my heads, head_dim]
  std::vector<AllToAll> ExchangeTokensForHeads(const Qkv& in, const Split& split) const {
    std::vector<Range> query_heads, key_heads;
    for (int rank = 0; rank < split.ranks; ++rank) {
      for (int chunk = 0; chunk < split.chunks; ++chunk) {
        query_heads.push_back(split.Of(rank, chunk).heads.queries);
        key_heads.push_back(split.Of(rank, chunk).sent_keys);
      }
    }
    const auto queries = HeadSlices(in.q, split.heads.queries.begin, query_heads);
    const auto keys = HeadSlices(in.k, split.heads.keys().begin, key_heads);
    const auto values = HeadSlices(in.v, split.heads.keys().begin, key_heads);

    std::vector<AllToAll> exchanges;
    for (int chunk = 0; chunk < split.chunks; ++chunk) {
      const int64_t my_heads = c10::sum_integers(split.Of(group_.rank(), chunk).counts());
      std::vector<at::Tensor> messages;
      Sizes sent, received;
      for (int rank = 0; rank < split.ranks; ++rank) {
        const int i = rank * split.chunks + chunk;
        messages.push_back(at::cat({queries[i], keys[i], values[i]}, 1).flatten());
        sent.push_back(messages.back().numel());
        received.push_back(TokensOf(rank).size() * my_heads * split.head_dim);
      }
      exchanges.emplace_back(group_, at::cat(messages), sent, received);
    }
    return exchanges;
  }

  // Returns how many elements of one chunk's output this rank receives from each rank.
  Sizes ReturnedSizes(const Split& split, int chunk) const {
    Sizes sizes(split.ranks);
    for (int rank = 0; rank < split.ranks; ++rank)
      sizes[rank] =
          std::ssize(tokens_) * split.Of(rank, chunk).heads.queries.size() * split.head_dim;
    return sizes;
  }

  // `output` is [all tokens, my heads of the chunk, head_dim].
  AllToAll ExchangeHeadsForTokens(const at::Tensor& output, const Split& split, int chunk) const {
    Sizes sent(split.ranks);
    for (int rank = 0; rank < split.ranks; ++rank)
      sent[rank] = TokensOf(rank).size() * output.size(1) * split.head_dim;
    return {group_, output.flatten(), sent, ReturnedSizes(split, chunk)};
  }

  // Returns [my tokens, all heads, head_dim].
  at::Tensor JoinHeads(std::vector<AllToAll>& exchanges, const Split& split) const {
    std::vector<at::Tensor> in_order(split.ranks * split.chunks);
    for (int chunk = 0; chunk < split.chunks; ++chunk) {
      const auto messages = exchanges[chunk].Finish().split_with_sizes(ReturnedSizes(split, chunk));
      for (int rank = 0; rank < split.ranks; ++rank) {
        in_order[rank * split.chunks + chunk] = messages[rank].view(
            {std::ssize(tokens_), split.Of(rank, chunk).heads.queries.size(), split.head_dim});
      }
    }
    return at::cat(in_order, 1);
  }

  std::shared_ptr<const Attention> inner_;
  Group group_;
  Overlap overlap_;
  std::vector<int64_t> tokens_;
};

class Ulysses : public AttentionExchange {
 public:
  explicit Ulysses(Options& options) : overlap_(options) {}

  std::shared_ptr<const Attention> Split(std::shared_ptr<const Attention> inner,
                                         const std::vector<Segment>& /*segments*/,
                                         const Group& group) const override {
    return std::make_shared<UlyssesAttention>(std::move(inner), group, overlap_);
  }

 private:
  Overlap overlap_;
};
KEEL_REGISTER(
    AttentionExchange, "ulysses", Ulysses,
    "Ulysses: all-to-alls around attention switch from sharding tokens to heads and back");

}  // namespace
}  // namespace keel
