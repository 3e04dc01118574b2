// Matmul for a decoding step, as a multithreaded SIMD kernel for the CPU.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/matmul.h"
#include "framework/compute/simd/decode_loops.h"

namespace keel {
namespace {

class VectorThinMatmul : public ForFloats<ThinMatmulKernel> {
 public:
  // A library is as fast for a token or two, or for a weight that is in the processor's cache.
  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b) const override {
    constexpr int64_t kLeastTokens = 3;
    constexpr int64_t kLeastWeights = 1 << 14;
    if (a.size(0) < kLeastTokens || b.numel() < kLeastWeights || a.stride(1) != 1 ||
        b.stride(0) != 1 || out.stride(1) != 1)
      return ThinMatmulKernel::Multiply(out, a, b);

    constexpr int64_t kUnit = DecodeLoops::kSizeUnit;
    const int64_t padded = DivideRoundingUp(a.size(0), kUnit) * kUnit;
    const at::Tensor transposed = a.new_empty({a.size(1), padded});
    const int64_t tokens = a.size(0);
    const DecodeLoops& loops = DecodeLoops::Best();
    const auto* x = a.const_data_ptr<float>();
    auto* x_transposed = transposed.data_ptr<float>();
    OnThreadsByRow(a.size(1), padded, [&](Range columns) {
      loops.Transpose(x, a.stride(0), tokens, columns, x_transposed, padded);
    });
    const DecodeLoops::ThinProduct product = {x_transposed,
                                              tokens,
                                              padded,
                                              a.size(1),
                                              b.const_data_ptr<float>(),
                                              b.stride(1),
                                              out.data_ptr<float>(),
                                              out.stride(0)};
    // Tasks this small keep the threads level even if one of them is slowed down.
    constexpr int64_t kOutputsOfTask = 96;
    const int64_t outputs = b.size(1);
    OnThreadsByTask(DivideRoundingUp(outputs, kOutputsOfTask), [&](int64_t task) {
      loops.Multiply(product,
                     {task * kOutputsOfTask, std::min((task + 1) * kOutputsOfTask, outputs)});
    });
  }
};
KEEL_REGISTER_KERNEL(ThinMatmulKernel, "vector", VectorThinMatmul, c10::kCPU, 2);

}  // namespace
}  // namespace keel
