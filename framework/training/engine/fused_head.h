// The output projection and its softmax, a chunk of scored tokens at a time.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/parameter.h"
#include "framework/core/base/range.h"
#include "framework/training/objective/score.h"

namespace keel {

// The ranks of `group` each hold the rows `vocabulary` of the weight, and call every method
// together with the same tokens. Nothing here is tracked by autograd.
class FusedHead {
 public:
  // What a chunk's backward pass needs. Only `logits` is large.
  struct Chunk {
    at::Tensor hidden;     // [tokens, width]
    at::Tensor targets;    // [tokens]
    Scores scores;         // Each target's log-probability, and what else was wanted.
    at::Tensor largest;    // [tokens], the largest logit.
    at::Tensor log_total;  // [tokens], the log of the sum of exp(logit - largest).
    at::Tensor logits;     // [tokens, vocabulary]. Reset it to recompute.
  };

  FusedHead(Parameter& weight, Range vocabulary, Group group)
      : weight_(weight), vocabulary_(vocabulary), group_(std::move(group)) {}

  // This rank's, in the type of `hidden`. [tokens, vocabulary]
  at::Tensor Logits(const at::Tensor& hidden) const;

  // Gives those of `wanted` that are of the softmax. The chunk takes over `logits`, if they are
  // given.
  Chunk Forward(const at::Tensor& hidden, const at::Tensor& targets, const ScoreSet& wanted = {},
                at::Tensor logits = {}) const;

  // Adds to the weight's gradient, and returns this rank's share of the gradient of `hidden`.
  // `grads` are of some of the chunk's scores. `logits_grad` comes from other uses of the logits.
  at::Tensor Backward(Chunk chunk, const Scores& grads, const at::Tensor& logits_grad = {}) const;

  // Trades the split of the vocabulary for one of the tokens, and back.
  // [tokens, vocabulary] <-> [OwnTokens(tokens), the whole vocabulary]
  Range OwnTokens(int64_t tokens) const {
    return Range{0, tokens}.Part(group_.rank(), group_.size());
  }
  at::Tensor ToWholeRows(const at::Tensor& columns) const;
  at::Tensor FromWholeRows(const at::Tensor& rows, int64_t tokens) const;

  const Group& group() const { return group_; }
  int64_t whole_vocabulary() const { return weight_.shape[0]; }

 private:
  std::vector<int64_t> Shares(int64_t count, int64_t times) const;
  at::Tensor LogitGrads(const Chunk& chunk, const Scores& grads) const;

  Parameter& weight_;
  Range vocabulary_;
  Group group_;
};

}  // namespace keel
