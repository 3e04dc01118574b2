// Matmuls with a weight that tp may shard along the sum, with the same bits at every tp.
//
// The running sum passes from rank to rank, in the order in which one rank would compute it. The
// last tp rank ends with the whole result, and the others with zeros. So the collective that would
// add up partial results follows as usual, and rounds nothing.
#pragma once

#include "framework/compute/kernels/linear.h"

namespace keel {

// Which of a linear layer's features a matmul sums over.
enum class SumOver : uint8_t { kInputs, kOutputs };

// Computes out = a @ b, or with `adds`, out += a @ b. `b` is this rank's rows of the projection's
// weight or of its transpose, and the weight must have `ordered_over`. The tp ranks must call this
// together.
void MultiplyShardsInOrder(const Projection& projection, SumOver over, const at::Tensor& out,
                           const at::Tensor& a, const at::Tensor& b, bool adds = false);

}  // namespace keel
