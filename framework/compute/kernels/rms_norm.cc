#include "framework/compute/kernels/rms_norm.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {

NormKernel::Normed NormKernel::Forward(const at::Tensor& x, const at::Tensor& weight,
                                       double eps) const {
  const at::Tensor wide = Widened(x);
  const at::Tensor scale = wide.square().mean(1, /*keepdim=*/true).add_(eps).rsqrt_();
  return {(wide * scale).to(x.scalar_type()).mul_(weight), scale};
}

at::Tensor NormKernel::Backward(const at::Tensor& grad, const at::Tensor& x,
                                const at::Tensor& scale, const at::Tensor& weight,
                                const at::Tensor& weight_grad) const {
  const at::Tensor unit = Widened(x) * scale;
  const at::Tensor product = unit * grad;
  weight_grad.add_(product.sum(0));
  // The gradient's component along `unit` is removed, because rescaling x does not change the
  // output.
  const at::Tensor along = at::mv(product, Widened(weight)).div_(x.size(1));
  return (Widened(grad) * weight)
      .addcmul_(unit, along.unsqueeze(1), -1)
      .mul_(scale)
      .to(x.scalar_type());
}

NormKernel::Summed NormKernel::AddAndForward(const at::Tensor& x, const at::Tensor& addend,
                                             const at::Tensor& weight, double eps) const {
  const at::Tensor sum = x + addend;
  return {sum, Forward(sum, weight, eps)};
}

at::Tensor NormKernel::BackwardAndAdd(const at::Tensor& grad, const at::Tensor& x,
                                      const at::Tensor& scale, const at::Tensor& weight,
                                      const at::Tensor& weight_grad,
                                      const at::Tensor& residual_grad) const {
  return Backward(grad, x, scale, weight, weight_grad).add_(residual_grad);
}

// An offset of 1 makes the weight unaligned, as it may be inside a flat parameter buffer.
std::vector<at::Tensor> NormKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const auto& [tokens, width, offset] :
       {std::tuple{1, 5, 1}, {131, 67, 1}, {3, 256, 1}, {37, 328, 0}}) {
    const auto rows = [&](int seed) { return use.Sample({tokens, width}, seed); };
    const at::Tensor x = 3 * rows(0);
    const at::Tensor weight = use.Sample({width + offset}, 1).slice(0, offset);
    const at::Tensor weight_grad = Widened(use.Sample({width}, 2));
    const auto [y, scale] = Forward(x, weight, 0.1);
    const auto [sum, normed] = AddAndForward(x, rows(4), weight, 0.1);
    results.insert(
        results.end(),
        {y, scale, sum, normed.y, Backward(rows(3), x, scale, weight, weight_grad),
         BackwardAndAdd(rows(5), sum, normed.scale, weight, weight_grad, rows(6)), weight_grad});
  }
  return results;
}

}  // namespace keel
