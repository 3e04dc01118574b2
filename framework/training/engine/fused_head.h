// The output projection and its softmax, a chunk of scored tokens at a time.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/parameter.h"
#include "framework/compute/kernels/softmax.h"
#include "framework/core/base/range.h"
#include "framework/training/objective/score.h"

namespace keel {

// What happens to the head's output on its way to the softmax, in this order.
struct LogitRule {
  double divisor = 1;
  double soft_cap = 0;  // If above 0, x becomes soft_cap * tanh(x / soft_cap).
  double temperature = 1;
};

// Each rank of `group` holds the rows `vocabulary` of the weight. The ranks must call every method
// together, with the same tokens. Autograd tracks none of these methods.
class FusedHead {
 public:
  // What a chunk's backward pass needs. Only `logits` is large.
  struct Chunk {
    at::Tensor hidden;     // [tokens, width]
    at::Tensor targets;    // [tokens]
    Scores scores;         // Each target's log-probability, and the other requested scores.
    at::Tensor largest;    // [tokens], the largest logit.
    at::Tensor log_total;  // [tokens], the log of the sum of exp(logit - largest).
    at::Tensor logits;     // [tokens, vocabulary]. If it is reset, Backward recomputes it.
  };

  FusedHead(Parameter& weight, Range vocabulary, Group group, LogitRule rule = {})
      : weight_(weight), vocabulary_(vocabulary), group_(std::move(group)), rule_(rule) {}

  // Returns the logits of this rank's shard of the vocabulary, after the LogitRule, in the
  // dtype of `hidden`. [tokens, vocabulary]
  at::Tensor Logits(const at::Tensor& hidden) const;

  // Computes the targets' log-probabilities, and those scores in `wanted` that come from the
  // softmax. If `logits` is given, the chunk takes it over instead of computing it.
  Chunk Forward(const at::Tensor& hidden, const at::Tensor& targets, const ScoreSet& wanted = {},
                at::Tensor logits = {}) const;

  // Accumulates the weight's gradient, and returns this rank's partial gradient of `hidden`.
  // `grads` holds the gradients of some of the chunk's scores. `logits_grad` is the gradient from
  // any other use of the logits.
  at::Tensor Backward(Chunk chunk, const Scores& grads, const at::Tensor& logits_grad = {}) const;

  // ToWholeRows is an all-to-all from logits sharded by vocabulary to logits sharded by token, and
  // FromWholeRows is its inverse.
  // [tokens, vocabulary] <-> [OwnTokens(tokens), the whole vocabulary]
  Range OwnTokens(int64_t tokens) const {
    return Range{0, tokens}.Part(group_.rank(), group_.size());
  }
  at::Tensor ToWholeRows(const at::Tensor& columns) const;
  at::Tensor FromWholeRows(const at::Tensor& rows, int64_t tokens) const;

  const Group& group() const { return group_; }
  int64_t whole_vocabulary() const { return weight_.shape[0]; }
  bool is_exact() const { return weight_.ordered_over != nullptr; }  // run.exact = "full"

 private:
  SoftmaxKernel::Sums SumsOf(const at::Tensor& logits) const;
  std::vector<int64_t> Shares(int64_t count, int64_t times) const;
  at::Tensor LogitGrads(const Chunk& chunk, const Scores& grads) const;

  Parameter& weight_;
  Range vocabulary_;
  Group group_;
  LogitRule rule_;
};

}  // namespace keel
