// The output head's softmax as a multithreaded SIMD kernel for the CPU.

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/softmax.h"
#include "framework/compute/simd/long_loops.h"

namespace keel {
namespace {

class VectorSoftmax : public ForFloats<SoftmaxKernel> {
 public:
  Sums Sum(const at::Tensor& logits) const override {
    Sums out = Sums::Empty(logits);
    const LongLoops& loops = LongLoops::Best();
    const FloatRows in(logits), sums(out.sums);
    auto* top = out.top.data_ptr<int64_t>();
    OnThreadsByRow(logits.size(0), logits.size(1), [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i)
        loops.SumLogits(in[i], logits.size(1)).Store(sums[i], top + i);
    });
    return out;
  }

  void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                     const at::Tensor& targets) const override {
    const LongLoops& loops = LongLoops::Best();
    const FloatRows in(logits);
    const auto* each_row = static_cast<const RowGrads<float>*>(row_grads.const_data_ptr());
    const int64_t* target = targets.const_data_ptr<int64_t>();
    OnThreadsByRow(logits.size(0), logits.size(1), [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i)
        loops.DifferentiateLogits(in[i], logits.size(1), each_row[i], target[i]);
    });
  }
};
KEEL_REGISTER_KERNEL(SoftmaxKernel, "vector", VectorSoftmax, c10::kCPU, 2);

}  // namespace
}  // namespace keel
