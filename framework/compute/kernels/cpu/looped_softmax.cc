// Runs the arithmetic of the CUDA softmax kernels on the CPU, with a few lanes for each row.

#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>

#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/softmax.h"
#include "framework/compute/simd/softmax_math.h"

namespace keel {
namespace {

constexpr int kLanes = 8;

template <typename Stored>
struct Loops {
  using Wide = at::opmath_type<Stored>;

  static void Sum(const at::Tensor& logits, const SoftmaxKernel::Sums& out) {
    const Stored* rows = logits.const_data_ptr<Stored>();
    const int64_t columns = logits.size(1);
    const auto sum_lane = HasFullPacks(rows, columns) ? SumLane<Wide, kFullPack<Stored>, Stored>
                                                      : SumLane<Wide, 1, Stored>;
    OnThreadsByRow(logits.size(0), columns, [&](Range some) {
      for (int64_t i = some.begin; i < some.end; ++i) {
        auto sums = RowSums<Wide>::None();
        for (int lane = 0; lane < kLanes; ++lane)
          sums.Merge(sum_lane(rows + i * columns, columns, {lane, kLanes}));
        sums.Store(out.sums.data_ptr<Wide>() + 4 * i, out.top.data_ptr<int64_t>() + i);
      }
    });
  }

  static void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                            const at::Tensor& targets) {
    auto* rows = logits.data_ptr<Stored>();
    const int64_t columns = logits.size(1);
    const auto each_lane = HasFullPacks(rows, columns)
                               ? DifferentiateLane<kFullPack<Stored>, Wide, Stored>
                               : DifferentiateLane<1, Wide, Stored>;
    const auto* each_row = static_cast<const RowGrads<Wide>*>(row_grads.const_data_ptr());
    OnThreadsByRow(logits.size(0), columns, [&](Range some) {
      for (int64_t i = some.begin; i < some.end; ++i) {
        for (int lane = 0; lane < kLanes; ++lane)
          each_lane(rows + i * columns, columns, {lane, kLanes}, each_row[i],
                    targets.const_data_ptr<int64_t>()[i]);
      }
    });
  }
};

class LoopedSoftmax : public SoftmaxKernel {
 public:
  Sums Sum(const at::Tensor& logits) const override {
    Sums out = Sums::Empty(logits);
    AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, logits.scalar_type(), "softmax",
                                   [&] { Loops<scalar_t>::Sum(logits, out); });
    return out;
  }

  void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                     const at::Tensor& targets) const override {
    AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, logits.scalar_type(), "softmax", [&] {
      Loops<scalar_t>::Differentiate(logits, row_grads, targets);
    });
  }
};
KEEL_REGISTER_KERNEL(SoftmaxKernel, "looped", LoopedSoftmax, c10::kCPU, 1);

}  // namespace
}  // namespace keel
