// The differentiable pieces of a decoder, other than its products and attention.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// [tokens] -> [tokens, width]
at::Tensor Embedding(const at::Tensor& ids, Parameter& table);

// x / sqrt(mean(x^2) + eps) * weight, over the last of two dimensions.
at::Tensor RmsNorm(const at::Tensor& x, Parameter& weight, double eps);

// The residual stream, and its RmsNorm.
struct NormedResidual {
  at::Tensor residual;
  at::Tensor normed;
};

// Adds `update` to the residual stream, unless it is undefined, and normalises the result. On a GPU
// that is one kernel, and so is the backward pass with its add of the two results' gradients.
NormedResidual AddAndRmsNorm(const at::Tensor& residual, const at::Tensor& update,
                             Parameter& weight, double eps);

// (x - mean(x)) / sqrt(variance(x) + eps) * weight + bias, over the last of two dimensions.
at::Tensor LayerNorm(const at::Tensor& x, Parameter& weight, Parameter& bias, double eps);

// silu(gate) * up, for gate and up side by side. [tokens, 2 * width] -> [tokens, width]
at::Tensor SwiGlu(const at::Tensor& gate_and_up);

// Each token's angles. [tokens, 1, head_dim / 2]
struct Rotation {
  at::Tensor cos;
  at::Tensor sin;
};

// Rotary position embedding: turns each pair (x[i], x[i + head_dim / 2]).
// [tokens, heads, head_dim] -> the same
at::Tensor Rotate(const at::Tensor& x, const Rotation& rotation);

// Rotates only the first `heads` heads. Queries, keys and values that lie side by side in `x` then
// need not be taken apart first.
at::Tensor RotateLeadingHeads(const at::Tensor& x, int64_t heads, const Rotation& rotation);

}  // namespace keel
