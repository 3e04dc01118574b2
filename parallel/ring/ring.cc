// Ring context parallelism.
//
// Each rank keeps its queries, while the keys and values are passed around the ring. A rank
// receives the next rank's keys while it attends to the current ones. The backward pass sends them
// around again. Their gradients follow one step behind, and accumulate each rank's contribution
// until they are back at the rank that owns them.

#include <ATen/ATen.h>

#include "framework/compute/kernels/attention_plan.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/attention.h"
#include "parallel/overlap.h"
#include "parallel/ring/zigzag.h"

namespace keel {
namespace {

class Ring {
 public:
  Ring(const std::vector<Segment>& segments, Group group) : group_(std::move(group)) {
    const int ranks = group_.size();
    const Zigzag mine(segments, group_.rank(), ranks);
    tokens_ = mine.tokens();
    const std::vector<int64_t> all = PositionsOfTokens(segments);
    const auto positions = [&](const Zigzag& share) {
      std::vector<int64_t> some = share.tokens();
      for (int64_t& token : some) token = all[token];
      return some;
    };
    for (int step = 0; step < ranks; ++step) {
      const Zigzag theirs(segments, (group_.rank() + ranks - step) % ranks, ranks);
      visits_.push_back(
          {std::ssize(theirs.tokens()),
           AttentionPlan(mine.BlocksOver(theirs), {positions(mine), positions(theirs)})});
    }
  }

  const std::vector<int64_t>& tokens() const { return tokens_; }

  Attended Forward(const Qkv& in, const AttentionOptions& options) const {
    Attended result = Attended::Empty(in.q);
    GoRound(in, [&](size_t step, const Qkv& visiting) {
      visits_[step].plan.With(options).Forward(visiting, result);
    });
    return result;
  }

  std::vector<at::Tensor> Backward(const Qkv& in, const AttentionOptions& options,
                                   const Attended& result, const at::Tensor& grad) const {
    const at::Tensor q_grad = at::zeros_like(result.output);
    PendingTensor earlier_grads;
    GoRound(in, [&](size_t step, const Qkv& visiting) {
      const at::Tensor kv_grad =
          q_grad.new_zeros({2, visiting.k.size(0), in.k.size(1), in.k.size(2)});
      visits_[step].plan.With(options).Backward(visiting, result, grad,
                                                {q_grad, kv_grad[0], kv_grad[1]});
      if (step > 0) kv_grad.add_(earlier_grads.Wait());
      earlier_grads = PassOn(kv_grad, step);
    });
    const at::Tensor kv_grad = earlier_grads.Wait();
    return {q_grad, kv_grad[0], kv_grad[1]};
  }

 private:
  // Describes the keys that this rank holds at one step. At step 0 they are its own.
  struct Visit {
    int64_t keys = 0;
    AttentionPlan plan;
  };

  // Sends `leaving`, which is [2, keys, heads, head_dim], to the next rank. It receives the
  // matching tensor for the next step from the previous rank.
  PendingTensor PassOn(const at::Tensor& leaving, size_t step) const {
    const int ranks = group_.size();
    const int64_t keys = visits_[(step + 1) % ranks].keys;
    const at::Tensor arriving = leaving.new_empty({2, keys, leaving.size(2), leaving.size(3)});
    return {arriving, group_.SendReceive({{(group_.rank() + 1) % ranks, leaving}},
                                         {{(group_.rank() + ranks - 1) % ranks, arriving}})};
  }

  void GoRound(const Qkv& in, const std::function<void(size_t step, const Qkv&)>& visit) const {
    at::Tensor kv = at::stack({in.k, in.v});
    for (size_t step = 0; step < visits_.size(); ++step) {
      PendingTensor next = step + 1 < visits_.size() ? PassOn(kv, step) : PendingTensor();
      visit(step, {in.q, kv[0], kv[1]});
      kv = next.Wait();
    }
  }

  Group group_;
  std::vector<int64_t> tokens_;
  std::vector<Visit> visits_;
};

class RingAttention : public AttentionWithOptions {
 public:
  RingAttention(const std::vector<Segment>& segments, const Group& group)
      : ring_(std::make_shared<Ring>(segments, group)) {}

  const std::vector<int64_t>& tokens() const override { return ring_->tokens(); }

  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override {
    const auto [q, k, v] = WithEvenGroups(in, heads);
    const Qkv inputs = {q.detach(), k.detach(), v.detach()};
    const Attended result = ring_->Forward(inputs, options);
    return WithBackward(result.output.to(q.scalar_type()), {q, k, v},
                        [ring = ring_, inputs, options, result](const at::Tensor& grad) {
                          return ring->Backward(inputs, options, result, grad);
                        });
  }

 private:
  std::shared_ptr<const Ring> ring_;
};

class RingExchange : public AttentionExchange {
 public:
  bool wraps() const override { return false; }

  std::shared_ptr<const Attention> Split(std::shared_ptr<const Attention> /*inner*/,
                                         const std::vector<Segment>& segments,
                                         const Group& group) const override {
    return std::make_shared<RingAttention>(segments, group);
  }
};
KEEL_REGISTER(AttentionExchange, "ring", RingExchange,
              "Ring attention: passes keys and values from rank to rank while attention runs");

}  // namespace
}  // namespace keel
