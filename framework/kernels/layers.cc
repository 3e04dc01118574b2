#include "framework/kernels/layers.h"

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/kernels/rms_norm.h"

namespace keel {
namespace {

// The two halves of the last dimension, as views.
std::pair<at::Tensor, at::Tensor> Halves(const at::Tensor& x) {
  const int64_t half = x.size(-1) / 2;
  return {x.narrow(-1, 0, half), x.narrow(-1, half, half)};
}

// A direction of -1 undoes a direction of 1.
at::Tensor Turn(const at::Tensor& x, const Rotation& rotation, int direction) {
  at::Tensor y = x.new_empty(x.sizes());
  const auto [x_first, x_second] = Halves(x);
  auto [y_first, y_second] = Halves(y);
  at::mul_out(y_first, x_first, rotation.cos).addcmul_(x_second, rotation.sin, -direction);
  at::mul_out(y_second, x_second, rotation.cos).addcmul_(x_first, rotation.sin, direction);
  return y;
}

}  // namespace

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
  const at::Tensor input = gate_and_up.detach();
  const auto [gate, up] = Halves(input);
  return WithBackward(at::silu(gate).mul_(up), {gate_and_up}, [input](const at::Tensor& grad) {
    const auto [gate, up] = Halves(input);
    const at::Tensor input_grad = at::empty_like(input);
    auto [gate_grad, up_grad] = Halves(input_grad);
    at::silu_backward_out(gate_grad, at::mul_out(gate_grad, grad, up), gate);
    at::silu_out(up_grad, gate).mul_(grad);
    return std::vector{input_grad};
  });
}

at::Tensor Rotate(const at::Tensor& x, const Rotation& rotation) {
  return WithBackward(Turn(x.detach(), rotation, 1), {x}, [rotation](const at::Tensor& grad) {
    return std::vector{Turn(grad, rotation, -1)};
  });
}

}  // namespace keel
