// Rotary position embedding.
#pragma once

#include <vector>

#include "framework/compute/kernels/layers.h"
#include "framework/training/architecture/model.h"

namespace keel {

struct Rotary {
  // Rotates the first `heads` heads of `x`, which is [tokens, all heads, head_dim]. The angles are
  // computed in float64, once for each micro-batch.
  at::Tensor Apply(const at::Tensor& x, int64_t heads, const BlockInputs& inputs) const;

  int64_t rotated_dims() const { return 2 * std::ssize(frequencies); }

  // One for each rotated pair of a head's first dimensions. The others are left as they are.
  std::vector<double> frequencies;
  double amplitude = 1;  // The factor on the cosines and sines.

  // LongRoPE has these frequencies for all tokens of a sequence that is longer than the switch.
  int64_t length_switch = 0;
  std::vector<double> long_frequencies;
};

}  // namespace keel
