// Ulysses sequence parallelism.
//
// Outside attention a rank holds some tokens, with all of their heads. One all-to-all trades that
// for all tokens with some heads, on which attention is an ordinary local call; a second trades
// back. Neither tokens nor heads need divide evenly: a rank may hold none, and a key head goes to
// every rank whose query heads use it.

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/model/attention.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

using Sizes = std::vector<int64_t>;

// Differentiable: the gradient takes the same way back.
at::Tensor Trade(const Group& group, const at::Tensor& flat, const Sizes& sent,
                 const Sizes& received) {
  const at::Tensor output = flat.new_empty({c10::sum_integers(received)});
  group.AllToAll(output, received, flat.detach().contiguous(), sent).Wait();
  return WithBackward(output, {flat}, [=](const at::Tensor& grad) {
    return std::vector{Trade(group, grad, received, sent)};
  });
}

class UlyssesAttention : public Attention {
 public:
  UlyssesAttention(std::shared_ptr<const Attention> inner, Group group)
      : inner_(std::move(inner)), group_(std::move(group)) {
    const Range mine = TokensOf(group_.rank());
    tokens_.assign(inner_->tokens().begin() + mine.begin, inner_->tokens().begin() + mine.end);
  }

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor Attend(const Qkv& in, const Heads& heads) const override {
    return TradeHeadsForTokens(
        inner_->Attend(TradeTokensForHeads(in, heads), HeadsOf(group_.rank(), heads)), heads);
  }

 private:
  int64_t all_tokens() const { return std::ssize(inner_->tokens()); }
  Range TokensOf(int rank) const { return Range{0, all_tokens()}.Part(rank, group_.size()); }
  Heads HeadsOf(int rank, const Heads& heads) const { return heads.Part(rank, group_.size()); }

  // [my tokens, all heads, head_dim] -> [all tokens, my heads, head_dim]
  Qkv TradeTokensForHeads(const Qkv& in, const Heads& heads) const {
    const int64_t head_dim = in.q.size(2);
    const Heads mine = HeadsOf(group_.rank(), heads);
    const Sizes my_heads = {mine.queries.size(), mine.keys().size(), mine.keys().size()};
    std::vector<at::Tensor> parcels;
    Sizes sent;
    Sizes received;
    for (int rank = 0; rank < group_.size(); ++rank) {
      const Heads theirs = HeadsOf(rank, heads);
      const auto keys = [&](const at::Tensor& x) {
        return x.narrow(1, theirs.keys().begin - heads.keys().begin, theirs.keys().size());
      };
      const at::Tensor queries =
          in.q.narrow(1, theirs.queries.begin - heads.queries.begin, theirs.queries.size());
      parcels.push_back(at::cat({queries, keys(in.k), keys(in.v)}, 1).flatten());
      sent.push_back(parcels.back().numel());
      received.push_back(TokensOf(rank).size() * c10::sum_integers(my_heads) * head_dim);
    }
    const std::vector<at::Tensor> parts =
        Trade(group_, at::cat(parcels), sent, received)
            .view({all_tokens(), c10::sum_integers(my_heads), head_dim})
            .split_with_sizes(my_heads, 1);
    return {parts[0], parts[1], parts[2]};
  }

  // [all tokens, my heads, head_dim] -> [my tokens, all heads, head_dim]
  at::Tensor TradeHeadsForTokens(const at::Tensor& output, const Heads& heads) const {
    const int64_t my_tokens = std::ssize(tokens_);
    const int64_t head_dim = output.size(2);
    Sizes sent;
    Sizes received;
    for (int rank = 0; rank < group_.size(); ++rank) {
      sent.push_back(TokensOf(rank).size() * output.size(1) * head_dim);
      received.push_back(my_tokens * HeadsOf(rank, heads).queries.size() * head_dim);
    }
    std::vector<at::Tensor> parcels =
        Trade(group_, output.flatten(), sent, received).split_with_sizes(received);
    for (int rank = 0; rank < group_.size(); ++rank) {
      parcels[rank] =
          parcels[rank].view({my_tokens, HeadsOf(rank, heads).queries.size(), head_dim});
    }
    return at::cat(parcels, 1);
  }

  std::shared_ptr<const Attention> inner_;
  Group group_;
  std::vector<int64_t> tokens_;
};

class Ulysses : public AttentionExchange {
 public:
  std::shared_ptr<const Attention> Split(std::shared_ptr<const Attention> inner,
                                         const std::vector<Segment>& /*segments*/,
                                         const Group& group) const override {
    return std::make_shared<UlyssesAttention>(std::move(inner), group);
  }
};
KEEL_REGISTER(AttentionExchange, "ulysses", Ulysses,
              "Trades tokens for heads with an all-to-all before and after attention");

}  // namespace
}  // namespace keel
