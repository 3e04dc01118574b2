// Normalises a loss over the global batch. A dry run gives every term's denominator before the
// first forward pass. Each rank then backpropagates its part of the numerator, divided by that
// denominator, so the ranks' gradients only need to be summed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/training/objective/loss_pass.h"

namespace keel {

// The factor by which each sequence's sum(value x weight) enters an average, given each sequence's
// sum(weight). Empty if the denominator is 0.
std::vector<double> SequenceFactors(const Average& average, std::span<const double> weights);

// Whether this rank counts a term. Sequence and example terms are the same on all of the ranks that
// share a micro-batch, so only the first counts them.
inline bool IsCounted(Per per, bool is_first_rank) { return per == Per::kToken || is_first_rank; }

// A loss over one global batch. It depends on nothing about the layout.
struct Objective {
  // Makes a dry run of the loss on the whole batch, to find its terms and their denominators.
  // A BatchLoss's weights are not known yet, so they are taken to be 1.
  static Objective Of(const LossSum& loss, const Batch& batch);
  // Takes the denominators from a pass that covers the whole batch.
  static Objective Of(const LossPass& pass);

  // Returns this rank's part of the objective from one call of the loss, as a differentiable
  // scalar.
  at::Tensor Share(const LossPass& pass, bool is_first_rank) const;

  // Returns the member losses in which every weight of every minimised term is 0.
  std::vector<const LossMember*> MembersWithoutWeight() const;

  LossRecord record;
  // Each sequence's sum of weights, and its factor from SequenceFactors. Both are
  // [terms, sequences of the batch], and are filled only for minimised terms.
  at::Tensor weights;
  at::Tensor factors;
};

}  // namespace keel
