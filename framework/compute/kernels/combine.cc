#include "framework/compute/kernels/combine.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// [tokens, choices, width]
at::Tensor RowsByToken(const at::Tensor& rows, const at::Tensor& places) {
  return rows.index_select(0, places.flatten())
      .view({places.size(0), places.size(1), rows.size(1)});
}

}  // namespace

at::Tensor CombineKernel::Forward(const at::Tensor& rows, const at::Tensor& places,
                                  const at::Tensor& weights) const {
  return (RowsByToken(rows, places) * weights.unsqueeze(2)).sum(1).to(rows.scalar_type());
}

std::vector<at::Tensor> CombineKernel::Backward(const at::Tensor& grad, const at::Tensor& rows,
                                                const at::Tensor& places,
                                                const at::Tensor& weights) const {
  const at::Tensor wide = Widened(grad).unsqueeze(1);
  const at::Tensor by_token = (wide * weights.unsqueeze(2)).to(rows.scalar_type()).flatten(0, 1);
  return {at::empty_like(rows).index_copy_(0, places.flatten(), by_token),
          (wide * RowsByToken(rows, places)).sum(2)};
}

std::vector<at::Tensor> CombineKernel::SelfTest(const KernelUse& use) const {
  const at::Tensor rows = use.Sample({21, 37}, 0);
  const at::Tensor places = (at::arange(21, at::kLong) * 5 % 21).view({7, 3}).to(use.device);
  const at::Tensor weights = Widened(use.Sample({7, 3}, 1));
  std::vector<at::Tensor> results = Backward(use.Sample({7, 37}, 2), rows, places, weights);
  results.push_back(Forward(rows, places, weights));
  return results;
}

}  // namespace keel
