// The start-up check that a loss keeps to the scope that it declares.
#pragma once

#include <cstdint>

#include "framework/core/base/status.h"
#include "framework/input/data/dataset.h"
#include "framework/training/objective/loss_sum.h"

namespace keel {

// Runs the loss on a small batch made from the first rows of `rows`, with random scores and no
// model: once unsplit, and then split in the ways that its scope allows. Returns an error if any
// element's value, weight or gradient differs, or if a minimised term's weights depend on the
// scores.
absl::Status CheckDeclaration(const LossSum& loss, const Dataset& rows, int64_t vocabulary);

}  // namespace keel
