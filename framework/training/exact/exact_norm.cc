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
    const Range counted = CountedPartOf(runner, slice);
    if (!counted.empty())
      squares.add_(kernel.SumSquares(slice.grad.slice(0, counted.begin, counted.end), scale));
  }
  world.AllReduce(squares).Wait();
  const at::Tensor counts = squares.to(at::kDouble);
  const at::Tensor norm = ((counts[0] + counts[1] * kSquaresUnit) * kSquaresUnit).sqrt() / scale;
  return norm.masked_fill(largest >= kFixedPointLimit, NAN);
}

// Replicas that hold the same slice share the work.
Range CountedPartOf(const ModelRunner& runner, const OwnedSlice& slice) {
  if (slice.elements.empty() || !IsFirstCopy(runner, *slice.parameter)) return {};
  const Range all = {0, slice.elements.size()};
  if (runner.SliceOwnersOf(*slice.parameter).size() > 1) return all;
  const Group& replicas = runner.ReplicasOf(*slice.parameter);
  return all.Part(replicas.rank(), replicas.size());
}

}  // namespace keel
