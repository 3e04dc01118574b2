#include "framework/compute/kernels/exact/fixed_point.h"

#include <algorithm>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// The plain kernel works on this many elements at a time, which bounds its temporary tensors.
constexpr int64_t kFixedPointChunk = 1 << 24;

}  // namespace

at::Tensor ZeroFixedPointSums(int64_t size, c10::Device device) {
  constexpr int64_t kHeader = 8;  // The flag gets a cache line, so that the sums stay aligned.
  return at::zeros({kHeader + size}, at::device(device).dtype(at::kLong)).slice(0, kHeader);
}

void FixedPointKernel::Add(const at::Tensor& sums, const at::Tensor& pieces) const {
  for (int64_t first = 0; first < sums.size(0); first += kFixedPointChunk) {
    const at::Tensor some = pieces.slice(0, first, first + kFixedPointChunk);
    const at::Tensor is_out = (some.abs() < kFixedPointLimit).logical_not_();
    OutOfRangeFlagOf(sums).bitwise_or_(is_out.any());
    sums.narrow(0, first, some.size(0))
        .add_(some.masked_fill(is_out, 0).mul_(1 / kFixedPointUnit).round_().to(at::kLong));
  }
}

at::Tensor FixedPointKernel::Read(const at::Tensor& sums, const at::Tensor& values) const {
  for (int64_t first = 0; first < sums.size(0); first += kFixedPointChunk) {
    const auto some = [&](const at::Tensor& x) {
      return x.slice(0, first, first + kFixedPointChunk);
    };
    some(values).copy_(some(sums).to(at::kDouble).mul_(kFixedPointUnit));
  }
  return at::maximum(values.max(), -values.min()).to(at::kDouble);
}

at::Tensor FixedPointKernel::SumSquares(const at::Tensor& x, const at::Tensor& scale) const {
  at::Tensor total = at::zeros({2}, x.options().dtype(at::kLong));
  for (const at::Tensor& some : x.split(kFixedPointChunk)) {
    const at::Tensor units = (some.to(at::kDouble) * scale).square_().mul_(1 / kSquaresUnit);
    const at::Tensor whole = units.round();
    units.sub_(whole).mul_(1 / kSquaresUnit).round_();
    total.add_(at::stack({whole.to(at::kLong).sum(), units.to(at::kLong).sum()}));
  }
  return total;
}

std::vector<at::Tensor> FixedPointKernel::SelfTest(const KernelUse& use) const {
  constexpr int64_t kSize = 1003;
  const at::Tensor sums = ZeroFixedPointSums(kSize, use.device);
  const at::Tensor values = Widened(use.Sample({kSize}, 0));
  for (const double size : {1e-13, 1e-7, 2.0}) Add(sums, values * size);
  const at::Tensor largest = Read(sums, values);
  const at::Tensor spoiled = ZeroFixedPointSums(kSize, use.device);
  Add(spoiled, values * kFixedPointLimit);
  return {sums,
          values,
          largest,
          SumSquares(values, largest.reciprocal()),
          OutOfRangeFlagOf(sums),
          OutOfRangeFlagOf(spoiled)};
}

}  // namespace keel
