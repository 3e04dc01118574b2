#include "framework/kernels/rms_norm.h"

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"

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
  // The part of the gradient along `unit` would only rescale x, which changes nothing.
  const at::Tensor along = at::mv(product, Widened(weight)).div_(x.size(1));
  return (Widened(grad) * weight)
      .addcmul_(unit, along.unsqueeze(1), -1)
      .mul_(scale)
      .to(x.scalar_type());
}

std::vector<at::Tensor> NormKernel::Exercise(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const auto& [tokens, width] : {std::pair{1, 5}, {131, 67}, {3, 256}}) {
    const at::Tensor x = 3 * use.Sample({tokens, width}, 0);
    const at::Tensor weight =
        use.Sample({width + 1}, 1).slice(0, 1);  // Not aligned, as in a bucket.
    const at::Tensor weight_grad = Widened(use.Sample({width}, 2));
    const auto [y, scale] = Forward(x, weight, 0.1);
    const at::Tensor x_grad =
        Backward(use.Sample({tokens, width}, 3), x, scale, weight, weight_grad);
    results.insert(results.end(), {y, scale, x_grad, weight_grad});
  }
  return results;
}

}  // namespace keel
