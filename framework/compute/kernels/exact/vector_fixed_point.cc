// Fixed-point sums as a multithreaded SIMD kernel for the CPU.

#include <algorithm>
#include <atomic>
#include <mutex>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/exact/fixed_point.h"

namespace keel {
namespace {

class VectorFixedPoint : public ForFloats<FixedPointKernel> {
 public:
  void Add(const at::Tensor& sums, const at::Tensor& pieces) const override {
    const FloatRows in(pieces);
    auto* out = sums.data_ptr<int64_t>();
    std::atomic<bool> is_in_range = true;
    OnThreadsByRow(sums.size(0), 1, [&](Range some) {
      if (!FixedPointLoops::Best().Add(in[some.begin], some.size(), out + some.begin))
        is_in_range = false;
    });
    if (!is_in_range) OutOfRangeFlagOf(sums).fill_(1);
  }

  at::Tensor Read(const at::Tensor& sums, const at::Tensor& values) const override {
    const FloatRows out(values);
    const auto* in = sums.const_data_ptr<int64_t>();
    std::mutex mutex;
    float largest = 0;
    OnThreadsByRow(sums.size(0), 1, [&](Range some) {
      const float own = FixedPointLoops::Best().Read(in + some.begin, some.size(), out[some.begin]);
      const std::scoped_lock lock(mutex);
      largest = std::max(largest, own);
    });
    return at::scalar_tensor(largest, at::kDouble);
  }

  at::Tensor SumSquares(const at::Tensor& x, const at::Tensor& scale) const override {
    const FloatRows in(x);
    const auto factor = scale.item<double>();
    std::atomic<int64_t> coarse = 0, fine = 0;
    OnThreadsByRow(x.size(0), 1, [&](Range some) {
      const auto own = FixedPointLoops::Best().SumSquares(in[some.begin], some.size(), factor);
      coarse += own[0];
      fine += own[1];
    });
    return at::tensor({coarse.load(), fine.load()});
  }
};
KEEL_REGISTER_KERNEL(FixedPointKernel, "vector", VectorFixedPoint, c10::kCPU, 2);

}  // namespace
}  // namespace keel
