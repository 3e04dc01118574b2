#include "framework/compute/kernels/linear.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/exact/token_sums.h"
#include "framework/compute/kernels/linear_passes.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {

Activation Activation::Of(const std::function<at::Tensor(const at::Tensor&)>& cheap,
                          const at::Tensor& source, bool recompute) {
  if (!recompute) return {cheap(source)};
  return {cheap(source), [cheap, kept = source.detach()] { return cheap(kept); }};
}

at::Tensor Linear(const Activation& x, const std::vector<Projection>& projections) {
  const at::Tensor input = x.value.detach();
  const at::Tensor y = input.new_empty({input.size(0), OutputWidth(projections)});
  LinearPasses passes(projections);
  passes.Forward(input, y);
  auto backward = [saved_input = KeptOrRemade(x),
                   passes = std::move(passes)](const at::Tensor& grad) mutable {
    const at::Tensor kept = saved_input();
    const at::Tensor x_grad = kept.new_empty(kept.sizes());
    passes.InputGrad(grad, x_grad);
    passes.AddWeightGrads(grad, kept);
    return std::vector{x_grad};
  };
  return WithBackward(y, {x.value}, std::move(backward));
}

void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b) {
  if (IsFixedPoint(sum)) return AddProductByToken(sum, a, b);
  const at::ScalarType wide = sum.scalar_type();
  const bool needs_no_cast = a.scalar_type() == b.scalar_type() &&
                             (a.scalar_type() == wide || WideType(a.scalar_type()) == wide);
  Multiply(sum, needs_no_cast ? a : a.to(wide), needs_no_cast ? b : b.to(wide), /*adds=*/true);
}

void AddRows(const at::Tensor& sum, const at::Tensor& rows) {
  if (IsFixedPoint(sum))
    return AddRowsByToken(sum.unsqueeze(0), at::zeros({rows.size(0)}, at::kLong), rows);
  sum.add_(rows.sum(0, false, sum.scalar_type()));
}

}  // namespace keel
