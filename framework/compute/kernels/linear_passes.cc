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
  const std::vector<JoinedRows> weights =
      Join(projections_, &Projection::weight, &Parameter::value);
  const std::vector<JoinedRows> biases = Join(projections_, &Projection::bias, &Parameter::value);
  const auto is_matched = [](const JoinedRows& weight, const JoinedRows& bias) {
    return weight.outputs == bias.outputs && !weight.outputs.empty();
  };
  // Exact mode's order may not depend on which weights are adjacent.
  const bool is_ordered = projections_.front().weight->ordered_over != nullptr;
  if (!is_ordered && x.numel() > 0 && std::ranges::equal(weights, biases, is_matched)) {
    for (size_t i = 0; i < weights.size(); ++i) {
      KernelFor<MatmulKernel>(x).MultiplyAndAddBias(weights[i].ColumnsOf(y), x, weights[i].rows.t(),
                                                    biases[i].rows);
    }
  } else {
    MultiplyByWeights(projections_, x, y);
    for (const JoinedRows& bias : biases) bias.ColumnsOf(y).add_(bias.rows);
  }
  lora_.AddOutputs(x, y);
}

void LinearPasses::InputGrad(const at::Tensor& y_grad, const at::Tensor& x_grad) {
  MultiplyBackByWeights(projections_, y_grad, x_grad);
  lora_.AddInputGrad(y_grad, x_grad);
}

void LinearPasses::AddWeightGrads(const at::Tensor& y_grad, const at::Tensor& x) {
  for (const JoinedRows& weight : Join(projections_, &Projection::weight, &Parameter::grad))
    AddProduct(weight.rows, weight.ColumnsOf(y_grad).t(), x);
  for (const JoinedRows& bias : Join(projections_, &Projection::bias, &Parameter::grad))
    AddRows(bias.rows, bias.ColumnsOf(y_grad));
  lora_.AddFactorGrads(y_grad, x);
}

std::function<at::Tensor()> KeptOrRemade(const Activation& x) {
  if (x.remake) return x.remake;
  return [kept = x.value.detach()] { return kept; };
}

}  // namespace keel
