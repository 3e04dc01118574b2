// The one rule: every denominator is known before the first forward pass, and each rank
// backpropagates its share of a numerator over it.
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
  // Rehearses the whole batch.
  static Objective Of(const LossSum& loss, const Batch& batch);

  // This rank's share, from one call of the loss. Differentiable.
  at::Tensor Share(const LossPass& pass, bool is_first_rank) const;

  LossRecord record;
  // [terms, sequences of the batch], for the minimised terms.
  at::Tensor weights;
  at::Tensor factors;
};

}  // namespace keel
