#include "framework/kernels/layers.h"

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/kernels/elementwise.h"
#include "framework/kernels/rms_norm.h"

namespace keel {

at::Tensor Embedding(const at::Tensor& ids, Parameter& table) {
  return WithBackward(table.value.index_select(0, ids), {}, [ids, &table](const at::Tensor& grad) {
    table.grad.index_add_(0, ids, Widened(grad));
    return std::vector<at::Tensor>();
  });
}

at::Tensor RmsNorm(const at::Tensor& x, Parameter& weight, double eps) {
  const at::Tensor input = x.detach().contiguous();
  if (input.numel() == 0)
    return WithBackward(input.clone(), {x},
                        [](const at::Tensor& grad) { return std::vector{grad}; });
  const NormKernel& kernel = KernelFor<NormKernel>(input);
  const auto [y, scale] = kernel.Forward(input, weight.value, eps);
  return WithBackward(y, {x}, [&kernel, input, scale, &weight](const at::Tensor& grad) {
    return std::vector{kernel.Backward(grad.contiguous(), input, scale, weight.value, weight.grad)};
  });
}

at::Tensor LayerNorm(const at::Tensor& x, Parameter& weight, Parameter& bias, double eps) {
  const at::Tensor input = x.detach();
  const auto [y, mean, scale] = at::native_layer_norm(
      Widened(input), input.size(1), Widened(weight.value), Widened(bias.value), eps);
  return WithBackward(
      y.to(x.scalar_type()), {x}, [input, mean, scale, &weight, &bias](const at::Tensor& grad) {
        const auto [x_grad, weight_grad, bias_grad] = at::native_layer_norm_backward(
            Widened(grad).contiguous(), Widened(input), input.size(1), mean, scale,
            Widened(weight.value), Widened(bias.value), {true, true, true});
        weight.grad.add_(weight_grad);
        bias.grad.add_(bias_grad);
        return std::vector{x_grad.to(input.scalar_type())};
      });
}

at::Tensor SwiGlu(const at::Tensor& gate_and_up) {
  const at::Tensor input = gate_and_up.detach().contiguous();
  const SwiGluKernel& kernel = KernelFor<SwiGluKernel>(input);
  return WithBackward(kernel.Forward(input), {gate_and_up},
                      [&kernel, input](const at::Tensor& grad) {
                        return std::vector{kernel.Backward(grad.contiguous(), input)};
                      });
}

at::Tensor Rotate(const at::Tensor& x, const Rotation& rotation) {
  const RotaryKernel& kernel = KernelFor<RotaryKernel>(x);
  return WithBackward(kernel.Turn(x.detach(), rotation, 1), {x},
                      [&kernel, rotation](const at::Tensor& grad) {
                        return std::vector{kernel.Turn(grad, rotation, -1)};
                      });
}

}  // namespace keel
