// Counts the tokens and FLOPs that examples take.
#pragma once

#include <cstdint>

#include <c10/core/ScalarType.h>

#include "framework/compute/device/device.h"
#include "framework/input/data/example.h"
#include "framework/training/architecture/model.h"
#include "framework/training/architecture/trained_share.h"

namespace keel {

struct Workload {
  static Workload Of(const Example& example);

  Workload& operator+=(const Workload& other);

  // Returns `attended_pairs` without those that sliding windows skip, on average over the layers.
  double MeanPairsOfLayer(const ModelShape& shape) const;

  // Returns the FLOPs of the forward pass's matmuls. A backward pass takes twice as many.
  double ForwardFlops(const ModelShape& shape) const;
  // Returns the FLOPs of both passes. Frozen weights need no matmul for their own gradient.
  double TrainingFlops(const ModelShape& shape, const TrainedShare& trained) const;

  // The tokens that go through the layers. A shared prompt counts once, and a sequence's last token
  // does not count.
  int64_t tokens = 0;
  int64_t scored_tokens = 0;
  int64_t attended_pairs = 0;  // Pairs of a query and a key that it attends to.
};

// Returns the FLOP/s of a large matmul with the selected kernel. The first call for each device
// type and dtype measures it.
double MatmulFlopsPerSecond(const Device& kind, const at::TensorOptions& options);

}  // namespace keel
