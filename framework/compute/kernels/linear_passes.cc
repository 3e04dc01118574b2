#include "framework/compute/kernels/linear_passes.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {
namespace {

// Returns the rows of `stored` for the outputs that the projection computes. `stored` is its
// weight, its bias or the gradient of either.
at::Tensor SelectedRows(const Projection& projection, const at::Tensor& stored) {
  const at::Tensor x = projection.transposed ? stored.t() : stored;
  return projection.outputs ? x.slice(0, projection.outputs->begin, projection.outputs->end) : x;
}

// Returns whether the rows of `next` come directly after those of `rows` in memory.
bool Follows(const at::Tensor& next, const at::Tensor& rows) {
  return next.is_alias_of(rows) && next.strides() == rows.strides() &&
         next.storage_offset() == rows.storage_offset() + rows.size(0) * rows.stride(0);
}

// One view over the weights, biases or gradients of projections that are adjacent in memory.
struct JoinedRows {
  at::Tensor ColumnsOf(const at::Tensor& y) const {
    return y.narrow(1, outputs.begin, outputs.size());
  }

  at::Tensor rows;
  Range outputs;  // Indices into the concatenated outputs of all projections.
};

std::vector<JoinedRows> Join(const std::vector<Projection>& projections,
                             Parameter* Projection::* parameter, at::Tensor Parameter::* field) {
  std::vector<JoinedRows> joined;
  Range outputs;
  for (const Projection& each : projections) {
    outputs = {outputs.end, outputs.end + SelectedRows(each, each.weight->value).size(0)};
    if (each.*parameter == nullptr) continue;
    const at::Tensor next = SelectedRows(each, each.*parameter->*field);
    if (joined.empty() || joined.back().outputs.end != outputs.begin ||
        !Follows(next, joined.back().rows)) {
      joined.push_back({next, outputs});
      continue;
    }
    JoinedRows& last = joined.back();
    last.outputs.end = outputs.end;
    std::vector<int64_t> shape = next.sizes().vec();
    shape[0] = last.outputs.size();
    last.rows = last.rows.as_strided(shape, next.strides());
  }
  return joined;
}

}  // namespace

int64_t OutputWidth(const std::vector<Projection>& projections) {
  int64_t width = 0;
  for (const Projection& each : projections)
    width += SelectedRows(each, each.weight->value).size(0);
  return width;
}

void LinearForward(const at::Tensor& x, const std::vector<Projection>& projections,
                   const at::Tensor& y) {
  std::vector<JoinedRows> biases = Join(projections, &Projection::bias, &Parameter::value);
  for (const JoinedRows& weight : Join(projections, &Projection::weight, &Parameter::value)) {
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
}

void LinearInputGrad(const at::Tensor& y_grad, const std::vector<Projection>& projections,
                     const at::Tensor& x_grad) {
  for (const JoinedRows& weight : Join(projections, &Projection::weight, &Parameter::value))
    Multiply(x_grad, weight.ColumnsOf(y_grad), weight.rows, /*adds=*/weight.outputs.begin > 0);
}

void AddLinearWeightGrads(const at::Tensor& y_grad, const at::Tensor& x,
                          const std::vector<Projection>& projections) {
  for (const JoinedRows& weight : Join(projections, &Projection::weight, &Parameter::grad))
    AddProduct(weight.rows, weight.ColumnsOf(y_grad).t(), x);
  for (const JoinedRows& bias : Join(projections, &Projection::bias, &Parameter::grad))
    bias.rows.add_(bias.ColumnsOf(y_grad).sum(0, false, WideType(y_grad.scalar_type())));
}

std::function<at::Tensor()> KeptOrRemade(const Activation& x) {
  if (x.remake) return x.remake;
  return [kept = x.value.detach()] { return kept; };
}

}  // namespace keel
