#include "framework/training/exact/exact_norm.h"

#include <cmath>

#include "framework/compute/kernels/exact/fixed_point.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

// The squares are summed in fixed point too, relative to the square of the largest gradient.
at::Tensor ExactGradientNorm(const ModelRunner& runner, const at::Tensor& own_largest) {
  const std::vector<OwnedSlice>& slices = runner.store().slices();
  const FixedPointKernel& kernel = KernelFor<FixedPointKernel>(slices.front().grad);
  const at::Tensor largest = own_largest.clone();
  const Group& world = runner.state().world;
  world.AllReduce(largest, Reduce::kMax).Wait();

  const at::Tensor scale = largest.clamp_min(kFixedPointUnit).reciprocal();
  const at::Tensor squares = largest.new_zeros({2}, at::kLong);
  for (const OwnedSlice& slice : slices) {
    const Range counted = ShareOf(runner, slice);
    if (!counted.empty())
      squares.add_(kernel.SumSquares(
          slice.grad.narrow(0, counted.begin - slice.elements.begin, counted.size()), scale));
  }
  world.AllReduce(squares).Wait();
  const at::Tensor counts = squares.to(at::kDouble);
  const at::Tensor norm = ((counts[0] + counts[1] * kSquaresUnit) * kSquaresUnit).sqrt() / scale;
  return norm.masked_fill(largest >= kFixedPointLimit, NAN);
}

}  // namespace keel
