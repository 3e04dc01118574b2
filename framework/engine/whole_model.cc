#include "framework/engine/whole_model.h"

#include <algorithm>

#include <ATen/ATen.h>

namespace keel {
namespace {

// A long float32 sum drops its small terms, so short rows are summed first, and those in float64.
at::Tensor SumOfSquares(const at::Tensor& flat) {
  constexpr int64_t kRow = 1024;
  const int64_t rows = flat.size(0) / kRow;
  const at::Tensor body = flat.narrow(0, 0, rows * kRow).view({rows, kRow});
  return at::cat({at::linalg_vector_norm(body, 2, 1), flat.slice(0, rows * kRow)})
      .to(at::kDouble)
      .square()
      .sum();
}

}  // namespace

at::Tensor GradientNorm(const ModelRunner& runner) {
  const at::Tensor total = at::zeros({}, at::kDouble);
  for (const OwnedSlice& slice : runner.store().slices()) total.add_(SumOfSquares(slice.grad));
  runner.store().slice_owners().AllReduce(total).Wait();
  return total.sqrt();
}

void ClipGradients(const ModelRunner& runner, const at::Tensor& norm, double limit) {
  const at::Tensor scale = (limit / (norm + 1e-6)).clamp_max(1);
  for (const OwnedSlice& slice : runner.store().slices()) slice.grad.mul_(scale);
}

at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field) {
  const std::vector<OwnedSlice>& slices = runner.store().slices();
  return ((*std::ranges::find(slices, &parameter, &OwnedSlice::parameter)).*field)
      .view(parameter.shape);
}

}  // namespace keel
