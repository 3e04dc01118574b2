// Matrix products whose weight gradients are accumulated in place.
#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/model/parameter.h"

namespace keel {

struct Projection {
  Parameter* weight = nullptr;  // [outputs, inputs]
  Parameter* bias = nullptr;    // [outputs], or null.
};

// Applies each projection to `x` and puts the results side by side.
// [tokens, inputs] -> [tokens, all outputs]
at::Tensor Linear(const at::Tensor& x, const std::vector<Projection>& projections);

// sum += a b, in the type of `sum`.
void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b);

}  // namespace keel
