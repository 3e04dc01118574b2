// Splits the training data, for data.eval_fraction.
#pragma once

#include "framework/input/data/load.h"

namespace keel {

struct SplitData {
  LoadedData train;     // In file order.
  LoadedData held_out;  // In a shuffled order, so that its first examples stand for all of it.
};

// Holds out about `fraction` of each source, but at least one example and never all of them. The
// choice depends only on the sources' sizes, so runs with different seeds are evaluated alike.
absl::StatusOr<SplitData> HoldOut(const LoadedData& data, double fraction);

}  // namespace keel
