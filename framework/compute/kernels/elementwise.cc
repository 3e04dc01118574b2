#include "framework/compute/kernels/elementwise.h"

#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// Returns the two halves of the last dimension, as views.
std::pair<at::Tensor, at::Tensor> Halves(const at::Tensor& x) {
  const int64_t half = x.size(-1) / 2;
  return {x.narrow(-1, 0, half), x.narrow(-1, half, half)};
}

}  // namespace

at::Tensor SwiGluKernel::Forward(const at::Tensor& gate_and_up) const {
  const auto [gate, up] = Halves(gate_and_up);
  return at::silu(gate).mul_(up);
}

at::Tensor SwiGluKernel::Backward(const at::Tensor& grad, const at::Tensor& gate_and_up) const {
  const auto [gate, up] = Halves(gate_and_up);
  at::Tensor input_grad = at::empty_like(gate_and_up);
  auto [gate_grad, up_grad] = Halves(input_grad);
  at::silu_backward_out(gate_grad, at::mul_out(gate_grad, grad, up), gate);
  at::silu_out(up_grad, gate).mul_(grad);
  return input_grad;
}

std::vector<at::Tensor> SwiGluKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const auto& [tokens, width, spread] :
       {std::tuple{1, 1, 1}, {3, 19, 200}, {67, 531, 6}, {5, 328, 6}}) {
    const at::Tensor input = spread * use.Sample({tokens, 2 * width}, 1);
    results.insert(results.end(),
                   {Forward(input), Backward(use.Sample({tokens, width}, 2), input)});
  }
  return results;
}

at::Tensor GeluKernel::Forward(const at::Tensor& x, bool uses_tanh) const {
  return at::gelu(x, uses_tanh ? "tanh" : "none");
}

at::Tensor GeluKernel::Backward(const at::Tensor& grad, const at::Tensor& x, bool uses_tanh) const {
  return at::gelu_backward(grad, x, uses_tanh ? "tanh" : "none");
}

std::vector<at::Tensor> GeluKernel::SelfTest(const KernelUse& use) const {
  const at::Tensor x = 5 * use.Sample({7, 37}, 0);
  const at::Tensor grad = use.Sample({7, 37}, 1);
  return {Forward(x, false), Forward(x, true), Backward(grad, x, false), Backward(grad, x, true)};
}

at::Tensor RotaryKernel::Turn(const at::Tensor& x, int64_t rotated_heads, const Rotation& rotation,
                              int direction) const {
  at::Tensor y = x.new_empty(x.sizes());
  y.slice(1, rotated_heads).copy_(x.slice(1, rotated_heads));
  const auto [x_first, x_second] = Halves(x.slice(1, 0, rotated_heads));
  auto [y_first, y_second] = Halves(y.slice(1, 0, rotated_heads));
  at::mul_out(y_first, x_first, rotation.cos).addcmul_(x_second, rotation.sin, -direction);
  at::mul_out(y_second, x_second, rotation.cos).addcmul_(x_first, rotation.sin, direction);
  return y;
}

std::vector<at::Tensor> RotaryKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const int64_t head_dim : use.head_dims) {
    const at::Tensor x = use.Sample({43, 12, head_dim}, 0).slice(1, 1);
    const at::Tensor angles = Widened(3 * use.Sample({43, 1, head_dim / 2}, 1));
    if (head_dim % 2 != 0) continue;
    const Rotation rotation = {angles.cos(), angles.sin()};
    results.insert(results.end(), {Turn(x, 11, rotation, 1), Turn(x, 9, rotation, -1)});
  }
  return results;
}

}  // namespace keel
