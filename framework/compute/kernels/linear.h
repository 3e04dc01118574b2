// Linear layers that accumulate their weight gradients in place.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// The parameters of one linear layer. A Projection does not own them.
struct Projection {
  Parameter* weight = nullptr;   // [outputs, inputs]
  Parameter* bias = nullptr;     // [outputs], or null.
  std::optional<Range> outputs;  // If set, only these output features are computed.
  bool transposed = false;       // If true, the weight is [inputs, outputs].
};

// The input of a matmul, which the backward pass needs again for the weight's gradient.
struct Activation {
  // Returns the activation `cheap(source)`. With `recompute`, only `source` is saved, and the
  // backward pass calls `cheap` again.
  static Activation Of(const std::function<at::Tensor(const at::Tensor&)>& cheap,
                       const at::Tensor& source, bool recompute);

  at::Tensor value;
  std::function<at::Tensor()> remake;  // Recomputes `value`. If unset, `value` is saved.
};

// Applies each projection to `x` and concatenates the results.
// [tokens, inputs] -> [tokens, all outputs]
at::Tensor Linear(const Activation& x, const std::vector<Projection>& projections);

// These add to a parameter's gradient, in its type. They compute sum += a @ b, where the inner
// dimension counts tokens, and sum += rows.sum(0).
void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b);
void AddRows(const at::Tensor& sum, const at::Tensor& rows);

}  // namespace keel
