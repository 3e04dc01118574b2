// A weight's gradient with run.exact = "full". Every token's contribution is a piece of a
// fixed-point sum, so it does not matter which tokens a rank or a micro-batch holds.
//
// `sums` is a view of ZeroFixedPointSums, and the other tensors are float32 on the CPU.
#pragma once

#include "framework/compute/kernels/exact/fixed_point.h"

namespace keel {

// Computes sums += a @ b, where the inner dimension counts tokens.
void AddProductByToken(const at::Tensor& sums, const at::Tensor& a, const at::Tensor& b);

// Computes sums.index_add_(0, ids, rows). The rows of `sums` must be contiguous.
void AddRowsByToken(const at::Tensor& sums, const at::Tensor& ids, const at::Tensor& rows);

}  // namespace keel
