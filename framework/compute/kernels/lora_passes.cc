#include "framework/compute/kernels/lora_passes.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/joined_rows.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {
namespace {

at::Tensor ColumnRange(const at::Tensor& x, Range columns) {
  return x.narrow(1, columns.begin, columns.size());
}

}  // namespace

LoraPasses::LoraPasses(const std::vector<Projection>& projections) {
  Range ranks;
  Range outputs;
  for (const Projection& each : projections) {
    const int64_t all = each.weight->value.size(each.transposed ? 1 : 0);
    outputs = {outputs.end, outputs.end + (each.outputs ? each.outputs->size() : all)};
    const std::optional<LoraFactors>& factors = each.weight->lora;
    if (!factors) continue;
    const auto [a, b, scale] = *factors;
    ranks = {ranks.end, ranks.end + a->shape[0]};
    downs_.push_back({.weight = a});
    ups_.push_back({{.weight = b, .outputs = each.outputs}, scale, ranks, outputs});
  }
}

const at::Tensor& LoraPasses::Low(const at::Tensor& x) {
  if (low_.defined()) return low_;
  low_ = x.new_empty({x.size(0), ups_.back().ranks.end});
  MultiplyByWeights(downs_, x, low_);
  for (const Up& up : ups_) ColumnRange(low_, up.ranks).mul_(up.scale);
  return low_;
}

const at::Tensor& LoraPasses::LowGrad(const at::Tensor& y_grad) {
  if (low_grad_.defined()) return low_grad_;
  low_grad_ = y_grad.new_empty({y_grad.size(0), ups_.back().ranks.end});
  for (const auto& [b, scale, ranks, outputs] : ups_) {
    const at::Tensor own = ColumnRange(low_grad_, ranks);
    MultiplyBackByWeights({b}, ColumnRange(y_grad, outputs), own);
    own.mul_(scale);
  }
  return low_grad_;
}

void LoraPasses::AddOutputs(const at::Tensor& x, const at::Tensor& y) {
  for (const auto& [b, scale, ranks, outputs] : ups_) {
    Multiply(ColumnRange(y, outputs), ColumnRange(Low(x), ranks),
             SelectedRows(b, b.weight->value).t(), /*adds=*/true);
  }
}

void LoraPasses::AddInputGrad(const at::Tensor& y_grad, const at::Tensor& x_grad) {
  if (!downs_.empty()) MultiplyBackByWeights(downs_, LowGrad(y_grad), x_grad, /*adds=*/true);
}

void LoraPasses::AddFactorGrads(const at::Tensor& y_grad, const at::Tensor& x) {
  for (const JoinedRows& a : Join(downs_, &Projection::weight, &Parameter::grad))
    AddProduct(a.rows, a.ColumnsOf(LowGrad(y_grad)).t(), x);
  for (const auto& [b, scale, ranks, outputs] : ups_) {
    AddProduct(SelectedRows(b, b.weight->grad), ColumnRange(y_grad, outputs).t(),
               ColumnRange(Low(x), ranks));
  }
}

}  // namespace keel
