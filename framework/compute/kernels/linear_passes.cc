#include "framework/compute/kernels/linear_passes.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/joined_rows.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {

int64_t OutputWidth(const std::vector<Projection>& projections) {
  int64_t width = 0;
  for (const Projection& each : projections)
    width += SelectedRows(each, each.weight->value).size(0);
  return width;
}

void LinearPasses::Forward(const at::Tensor& x, const at::Tensor& y) {
  std::vector<JoinedRows> biases = Join(projections_, &Projection::bias, &Parameter::value);
  for (const JoinedRows& weight : Join(projections_, &Projection::weight, &Parameter::value)) {
    const auto bias = std::ranges::find(biases, weight.outputs, &JoinedRows::outputs);
    if (bias == biases.end() || x.numel() == 0 || weight.outputs.empty()) {
      Multiply(weight.ColumnsOf(y), x, weight.rows.t());
      continue;
    }
    KernelFor<MatmulKernel>(x).MultiplyAndAddBias(weight.ColumnsOf(y), x, weight.rows.t(),
                                                  bias->rows);
    biases.erase(bias);
  }
  for (const JoinedRows& bias : biases) bias.ColumnsOf(y).add_(bias.rows);
  lora_.AddOutputs(x, y);
}

void LinearPasses::InputGrad(const at::Tensor& y_grad, const at::Tensor& x_grad) {
  for (const JoinedRows& weight : Join(projections_, &Projection::weight, &Parameter::value))
    Multiply(x_grad, weight.ColumnsOf(y_grad), weight.rows, /*adds=*/weight.outputs.begin > 0);
  lora_.AddInputGrad(y_grad, x_grad);
}

void LinearPasses::AddWeightGrads(const at::Tensor& y_grad, const at::Tensor& x) {
  for (const JoinedRows& weight : Join(projections_, &Projection::weight, &Parameter::grad))
    AddProduct(weight.rows, weight.ColumnsOf(y_grad).t(), x);
  for (const JoinedRows& bias : Join(projections_, &Projection::bias, &Parameter::grad))
    bias.rows.add_(bias.ColumnsOf(y_grad).sum(0, false, WideType(y_grad.scalar_type())));
  lora_.AddFactorGrads(y_grad, x);
}

std::function<at::Tensor()> KeptOrRemade(const Activation& x) {
  if (x.remake) return x.remake;
  return [kept = x.value.detach()] { return kept; };
}

}  // namespace keel
