// Matrix products whose weight gradients are accumulated in place.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

struct Projection {
  Parameter* weight = nullptr;   // [outputs, inputs]
  Parameter* bias = nullptr;     // [outputs], or null.
  std::optional<Range> outputs;  // If only these are wanted.
  bool transposed = false;       // The weight is [inputs, outputs].
};

// The input of a product, which the backward pass needs again.
struct Activation {
  // cheap(source). With `recompute`, only `source` is kept for the backward pass.
  static Activation Of(const std::function<at::Tensor(const at::Tensor&)>& cheap,
                       const at::Tensor& source, bool recompute);

  at::Tensor value;
  std::function<at::Tensor()> remake;  // Unset: the value is kept.
};

// Applies each projection to `x` and puts the results side by side.
// [tokens, inputs] -> [tokens, all outputs]
at::Tensor Linear(const Activation& x, const std::vector<Projection>& projections);

// sum += a b, in the type of `sum`.
void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b);

}  // namespace keel
