// Rotary position embedding: the frequencies that a Hugging Face config asks for.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/layers.h"
#include "framework/core/config/options.h"
#include "framework/training/architecture/model.h"

namespace keel {

class Rotary {
 public:
  Rotary() = default;
  // Reads `rope_theta` with `rope_scaling`, or their newer spelling `rope_parameters`.
  Rotary(Options& model, int64_t head_dim, int64_t max_positions);

  // Returns the cosines and sines at the micro-batch's positions, for rotating values of `type`.
  // The angles are computed in float64, once for each micro-batch.
  Rotation At(const BlockInputs& inputs, at::ScalarType type) const;

 private:
  std::vector<double> frequencies_;
};

}  // namespace keel
