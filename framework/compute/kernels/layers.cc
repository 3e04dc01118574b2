#include "framework/compute/kernels/layers.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/elementwise.h"
#include "framework/compute/kernels/exact/token_sums.h"
#include "framework/compute/kernels/linear.h"
#include "framework/compute/kernels/rms_norm.h"

namespace keel {
namespace {

// Returns where a norm's kernel should add its weight's gradient. A kernel sums over tokens in
// floating point. So a fixed-point gradient gets each token's piece here, and the kernel's is
// dropped.
at::Tensor PlaceOfNormGrad(const Parameter& weight, const at::Tensor& grad, const at::Tensor& x,
                           const at::Tensor& scale) {
  if (!IsFixedPoint(weight.grad)) return weight.grad;
  AddRows(weight.grad, (x * scale).mul_(grad));
  return x.new_zeros(weight.grad.sizes());
}

// `factor` returns the weight's value, plus any constant.
at::Tensor RmsNormTimes(const at::Tensor& x, Parameter& weight, double eps,
                        const std::function<at::Tensor()>& factor) {
  const at::Tensor input = x.detach().contiguous();
  if (input.numel() == 0)
    return WithBackward(input.clone(), {x},
                        [](const at::Tensor& grad) { return std::vector{grad}; });
  const NormKernel& kernel = KernelFor<NormKernel>(input);
  const auto [y, scale] = kernel.Forward(input, factor(), eps);
  return WithBackward(y, {x}, [&kernel, input, scale, factor, &weight](const at::Tensor& grad) {
    return std::vector{kernel.Backward(grad.contiguous(), input, scale, factor(),
                                       PlaceOfNormGrad(weight, grad, input, scale))};
  });
}

}  // namespace

at::Tensor Embedding(const at::Tensor& ids, Parameter& table) {
  return WithBackward(table.value.index_select(0, ids), {}, [ids, &table](const at::Tensor& grad) {
    if (table.frozen) return std::vector<at::Tensor>();
    at::Tensor rows = Widened(grad);
    if (table.padding_row)
      rows =
          rows.masked_fill((ids == *table.padding_row - table.shard.range.begin).unsqueeze(1), 0);
    if (IsFixedPoint(table.grad)) {
      AddRowsByToken(table.grad, ids, rows);
    } else {
      table.grad.index_add_(0, ids, rows);
    }
    return std::vector<at::Tensor>();
  });
}

at::Tensor RmsNorm(const at::Tensor& x, Parameter& weight, double eps) {
  return RmsNormTimes(x, weight, eps, [&weight] { return weight.value; });
}

at::Tensor RmsNormPlusOne(const at::Tensor& x, Parameter& weight, double eps) {
  return RmsNormTimes(Widened(x), weight, eps,
                      [factor = Widened(weight.value) + 1] { return factor; })
      .to(x.scalar_type());
}

NormedResidual AddAndRmsNorm(const at::Tensor& residual, const at::Tensor& update,
                             Parameter& weight, double eps) {
  const bool adds = update.defined();
  if (residual.numel() == 0 ||
      (adds && (update.sizes() != residual.sizes() || update.dtype() != residual.dtype()))) {
    const at::Tensor sum = adds ? residual + update : residual;
    return {sum, RmsNorm(sum, weight, eps)};
  }
  const at::Tensor x = residual.detach().contiguous();
  const NormKernel& kernel = KernelFor<NormKernel>(x);
  const auto [sum, normed] =
      adds ? kernel.AddAndForward(x, update.detach().contiguous(), weight.value, eps)
           : NormKernel::Summed{x, kernel.Forward(x, weight.value, eps)};
  std::vector<at::Tensor> inputs = {residual};
  if (adds) inputs.push_back(update);
  const auto backward = [&kernel, sum, scale = normed.scale, &weight,
                         count = inputs.size()](const std::vector<at::Tensor>& grads) {
    return std::vector(count, kernel.BackwardAndAdd(grads[1].contiguous(), sum, scale, weight.value,
                                                    PlaceOfNormGrad(weight, grads[1], sum, scale),
                                                    grads[0].contiguous()));
  };
  const std::vector<at::Tensor> outputs = WithJointBackward({sum, normed.y}, inputs, backward);
  return {outputs[0], outputs[1]};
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
        if (weight.ordered_over != nullptr) {
          AddRows(weight.grad, (input - mean).mul_(scale).mul_(grad));
          AddRows(bias.grad, grad);
        } else {
          weight.grad.add_(weight_grad);
          bias.grad.add_(bias_grad);
        }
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

at::Tensor Gelu(const at::Tensor& x, bool uses_tanh) {
  const at::Tensor input = x.detach();
  const GeluKernel& kernel = KernelFor<GeluKernel>(input);
  return WithBackward(kernel.Forward(input, uses_tanh), {x},
                      [&kernel, input, uses_tanh](const at::Tensor& grad) {
                        return std::vector{kernel.Backward(grad, input, uses_tanh)};
                      });
}

at::Tensor AddBias(const at::Tensor& x, Parameter& bias) {
  const at::Tensor y = (Widened(x.detach()) + Widened(bias.value)).to(x.scalar_type());
  return WithBackward(y, {x}, [&bias](const at::Tensor& grad) {
    if (!bias.frozen) AddRows(bias.grad, grad);
    return std::vector{grad};
  });
}

at::Tensor Rotate(const at::Tensor& x, const Rotation& rotation) {
  return RotateLeadingHeads(x, x.size(1), rotation);
}

at::Tensor RotateLeadingHeads(const at::Tensor& x, int64_t heads, const Rotation& rotation) {
  TORCH_CHECK(heads >= 0 && heads <= x.size(1), "cannot rotate ", heads, " of ", x.size(1),
              " heads");
  const RotaryKernel& kernel = KernelFor<RotaryKernel>(x);
  return WithBackward(kernel.Turn(x.detach(), heads, rotation, 1), {x},
                      [&kernel, heads, rotation](const at::Tensor& grad) {
                        return std::vector{kernel.Turn(grad, heads, rotation, -1)};
                      });
}

}  // namespace keel
