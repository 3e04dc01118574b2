// The matmul of run.exact = "full", for float32 on the CPU. ordered_matmul_loops.h gives its order.
#pragma once

#include "framework/compute/kernels/kernel.h"
#include "framework/compute/simd/ordered_matmul_loops.h"

namespace keel {

// The name under which exact mode's own kernels are registered.
inline constexpr const char* kExactKernel = "exact";

// Computes out = a @ b, or adds to `out` as `start` says. The matrices may be empty.
void MultiplyInOrder(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                     OrderedMatmulLoops::Start start);

}  // namespace keel
