// Kernels that call the fused operators that ATen has only for GPUs.

#include <ATen/ATen.h>

#include "framework/compute/kernels/matmul.h"
#include "framework/compute/kernels/rms_norm.h"
#include "framework/compute/kernels/update.h"

namespace keel {
namespace {

// cuBLAS can accumulate a bfloat16 matmul into a float32 output. The reference has to convert both
// inputs to float32 first.
class MixedMatmul : public MatmulKernel {
 public:
  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                bool adds) const override {
    if (out.scalar_type() == a.scalar_type()) return MatmulKernel::Multiply(out, a, b, adds);
    at::Tensor sum = out;
    at::addmm_out(sum, sum, a, b, out.scalar_type(), /*beta=*/adds ? 1 : 0, /*alpha=*/1);
  }

  // cuBLASLt adds the bias as it writes the result.
  void MultiplyAndAddBias(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                          const at::Tensor& bias) const override {
    at::Tensor result = out;
    at::addmm_out(result, bias, a, b);
  }
};
KEEL_REGISTER_KERNEL(MatmulKernel, "cublas", MixedMatmul, c10::kCUDA, 1);

class FusedNorm : public NormKernel {
 public:
  Normed Forward(const at::Tensor& x, const at::Tensor& weight, double eps) const override {
    const auto [y, scale] = at::_fused_rms_norm(x, x.size(1), weight, eps);
    return {y, scale};
  }

  at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& scale,
                      const at::Tensor& weight, const at::Tensor& weight_grad) const override {
    // The weight's gradient is computed here, because the operator would round it to the weight's
    // type in every micro-batch.
    weight_grad.add_((x * scale).mul_(grad).sum(0));
    return std::get<0>(
        at::_fused_rms_norm_backward(grad, x, x.size(1), scale, weight, {true, false}));
  }
};
KEEL_REGISTER_KERNEL(NormKernel, "aten", FusedNorm, c10::kCUDA, 1);

class FusedSquares : public SquaresKernel {
 public:
  at::Tensor Sum(const std::vector<at::Tensor>& flats) const override {
    return at::stack(at::_foreach_norm(flats, 2, at::kDouble)).square().sum();
  }
};
KEEL_REGISTER_KERNEL(SquaresKernel, "aten", FusedSquares, c10::kCUDA, 1);

}  // namespace
}  // namespace keel
