// How much work examples are.
#pragma once

#include <cstdint>

#include <c10/core/ScalarType.h>

#include "framework/compute/device/device.h"
#include "framework/input/data/example.h"
#include "framework/training/architecture/model.h"

namespace keel {

struct Workload {
  static Workload Of(const Example& example);

  Workload& operator+=(const Workload& other);

  // The floating-point operations of the forward pass's products. A backward pass has twice as
  // many.
  double ForwardFlops(const ModelShape& shape) const;

  int64_t tokens = 0;  // That go through the layers: a shared prompt once, and no last token.
  int64_t scored_tokens = 0;
  int64_t attended_pairs = 0;
};

// The rate of a large matrix product, by the kernel that is chosen, measured at the first call.
double MatmulFlopsPerSecond(const Device& kind, const at::TensorOptions& options);

}  // namespace keel
