// The output projection and its softmax, a chunk of scored tokens at a time.
#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

#include "framework/base/range.h"
#include "framework/distributed/group.h"
#include "framework/model/parameter.h"

namespace keel {

// The ranks of `group` each hold the rows `vocabulary` of the weight, and call every method
// together with the same tokens. Nothing here is tracked by autograd.
class FusedHead {
 public:
  // What a chunk's backward pass needs. Only `exponentials` is large.
  struct Chunk {
    at::Tensor hidden;        // [tokens, width]
    at::Tensor targets;       // [tokens]
    at::Tensor log_prob;      // [tokens], of each target.
    at::Tensor largest;       // [tokens, 1], the largest logit.
    at::Tensor total;         // [tokens, 1], the sum of exp(logit - largest).
    at::Tensor exponentials;  // [tokens, vocabulary], exp(logit - largest). Reset it to recompute.
  };

  FusedHead(Parameter& weight, Range vocabulary, Group group)
      : weight_(weight), vocabulary_(vocabulary), group_(std::move(group)) {}

  Chunk Forward(const at::Tensor& hidden, const at::Tensor& targets) const;

  // Adds to the weight's gradient, and returns this rank's share of the gradient of `hidden`.
  at::Tensor Backward(Chunk chunk, const at::Tensor& log_prob_grad) const;

 private:
  // Where each target is among this rank's logits. Both are [tokens, 1].
  struct LocalTargets {
    at::Tensor column;
    at::Tensor is_here;
  };

  at::Tensor Logits(const at::Tensor& hidden) const;
  LocalTargets Locate(const at::Tensor& targets) const;

  Parameter& weight_;
  Range vocabulary_;
  Group group_;
};

}  // namespace keel
