// Linear layers that each take their own rows of one input, as the experts of a mixture do.
#pragma once

#include <vector>

#include "framework/compute/kernels/linear.h"

namespace keel {

struct RowGroup {
  Range rows;
  std::vector<Projection> projections;
};

// Applies each group's projections to its rows of `x`, as Linear does. The groups must cover all
// rows, and each must have `outputs` output features. [rows, inputs] -> [rows, outputs]
at::Tensor GroupedLinear(const Activation& x, std::vector<RowGroup> groups, int64_t outputs);

}  // namespace keel
