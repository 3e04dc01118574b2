// The differentiable pieces of a decoder, other than its products and attention.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/model/parameter.h"

namespace keel {

// [tokens] -> [tokens, width]
at::Tensor Embedding(const at::Tensor& ids, Parameter& table);

// x / sqrt(mean(x^2) + eps) * weight, over the last of two dimensions.
at::Tensor RmsNorm(const at::Tensor& x, Parameter& weight, double eps);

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

}  // namespace keel
