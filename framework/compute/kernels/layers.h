// The differentiable layers of a decoder, other than its matmuls and attention.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// Looks up the rows `ids` of `table`. [tokens] -> [tokens, width]
at::Tensor Embedding(const at::Tensor& ids, Parameter& table);

// Returns x / sqrt(mean(x^2) + eps) * weight, for each row of the [tokens, width] tensor `x`.
at::Tensor RmsNorm(const at::Tensor& x, Parameter& weight, double eps);

// Gemma's RMSNorm, which multiplies by 1 + weight, and does so in float32 or wider.
at::Tensor RmsNormPlusOne(const at::Tensor& x, Parameter& weight, double eps);

// The residual stream, and its RmsNorm.
struct NormedResidual {
  at::Tensor residual;
  at::Tensor normed;
};

// Adds `update`, if it is defined, to the residual stream, and normalises the sum. On a GPU this is
// one fused kernel. The backward pass likewise fuses the norm's gradient with the addition of the
// residual's gradient.
NormedResidual AddAndRmsNorm(const at::Tensor& residual, const at::Tensor& update,
                             Parameter& weight, double eps);

// Returns (x - mean(x)) / sqrt(variance(x) + eps) * weight + bias, for each row of the
// [tokens, width] tensor `x`.
at::Tensor LayerNorm(const at::Tensor& x, Parameter& weight, Parameter& bias, double eps);

// Returns silu(gate) * up, where the input is gate and up concatenated.
// [tokens, 2 * width] -> [tokens, width]
at::Tensor SwiGlu(const at::Tensor& gate_and_up);

// Returns GELU of each element, or with `uses_tanh`, its tanh approximation.
at::Tensor Gelu(const at::Tensor& x, bool uses_tanh);

// Adds `bias` to each row of `x`, in float32 or wider, and returns the result in the type of `x`.
at::Tensor AddBias(const at::Tensor& x, Parameter& bias);

// The cosines and sines of each token's rotary angles. Both are [tokens, 1, head_dim / 2].
struct Rotation {
  at::Tensor cos;
  at::Tensor sin;
};

// Applies the rotary position embedding, which rotates each pair (x[i], x[i + head_dim / 2]). Both
// `x` and the result are [tokens, heads, head_dim].
at::Tensor Rotate(const at::Tensor& x, const Rotation& rotation);

// Rotates only the first `heads` heads, and copies the others. A tensor that holds concatenated
// queries, keys and values therefore need not be split first.
at::Tensor RotateLeadingHeads(const at::Tensor& x, int64_t heads, const Rotation& rotation);

}  // namespace keel
