#include "framework/compute/kernels/joined_rows.h"

#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/kernels/exact/sharded_matmul.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {
namespace {

// Returns whether the rows of `next` come directly after those of `rows` in memory.
bool Follows(const at::Tensor& next, const at::Tensor& rows) {
  return next.is_alias_of(rows) && next.strides() == rows.strides() &&
         next.storage_offset() == rows.storage_offset() + rows.size(0) * rows.stride(0);
}

}  // namespace

at::Tensor SelectedRows(const Projection& projection, const at::Tensor& stored) {
  const at::Tensor x = projection.transposed ? stored.t() : stored;
  return projection.outputs ? x.slice(0, projection.outputs->begin, projection.outputs->end) : x;
}

std::vector<JoinedRows> Join(const std::vector<Projection>& projections,
                             Parameter* Projection::* parameter, at::Tensor Parameter::* field) {
  std::vector<JoinedRows> joined;
  Range outputs;
  for (const Projection& each : projections) {
    outputs = {outputs.end, outputs.end + SelectedRows(each, each.weight->value).size(0)};
    if (each.*parameter == nullptr) continue;
    if (field == &Parameter::grad && (each.*parameter)->frozen) continue;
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

// Only a row-parallel weight is sharded along its inputs, and it is the only one of its layer.
void MultiplyByWeights(const std::vector<Projection>& projections, const at::Tensor& x,
                       const at::Tensor& y) {
  for (const JoinedRows& weight : Join(projections, &Projection::weight, &Parameter::value)) {
    if (projections.front().weight->ordered_over != nullptr) {
      MultiplyShardsInOrder(projections.front(), SumOver::kInputs, weight.ColumnsOf(y), x,
                            weight.rows.t());
    } else {
      Multiply(weight.ColumnsOf(y), x, weight.rows.t());
    }
  }
}

void MultiplyBackByWeights(const std::vector<Projection>& projections, const at::Tensor& y_grad,
                           const at::Tensor& x_grad, bool adds) {
  if (projections.front().weight->ordered_over == nullptr) {
    for (const JoinedRows& weight : Join(projections, &Projection::weight, &Parameter::value))
      Multiply(x_grad, weight.ColumnsOf(y_grad), weight.rows, std::exchange(adds, true));
    return;
  }
  // Which weights are adjacent depends on the layout, so each gets a sum of its own.
  for (int64_t first = 0; const Projection& each : projections) {
    const at::Tensor rows = SelectedRows(each, each.weight->value);
    MultiplyShardsInOrder(each, SumOver::kOutputs, x_grad, y_grad.narrow(1, first, rows.size(0)),
                          rows, std::exchange(adds, true));
    first += rows.size(0);
  }
}

}  // namespace keel
