#include "framework/kernels/linear.h"

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/kernels/product.h"

namespace keel {
namespace {

// The wanted outputs' rows of a weight, a bias or one of their gradients.
at::Tensor Wanted(const Projection& projection, const at::Tensor& stored) {
  const at::Tensor x = projection.transposed ? stored.t() : stored;
  return projection.outputs ? x.slice(0, projection.outputs->begin, projection.outputs->end) : x;
}

std::vector<int64_t> Widths(const std::vector<Projection>& projections) {
  std::vector<int64_t> widths;
  widths.reserve(projections.size());
  for (const Projection& projection : projections) {
    widths.push_back(Wanted(projection, projection.weight->value).size(0));
  }
  return widths;
}

at::Tensor Forward(const at::Tensor& x, const std::vector<Projection>& projections) {
  const std::vector<int64_t> widths = Widths(projections);
  at::Tensor y = x.new_empty({x.size(0), c10::sum_integers(widths)});
  std::vector<at::Tensor> parts = y.split_with_sizes(widths, 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Projection& each = projections[i];
    Multiply(parts[i], x, Wanted(each, each.weight->value).t());
    if (each.bias != nullptr) parts[i].add_(Wanted(each, each.bias->value));
  }
  return y;
}

at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x,
                    const std::vector<Projection>& projections) {
  at::Tensor x_grad = x.new_empty(x.sizes());
  const std::vector<at::Tensor> parts = grad.split_with_sizes(Widths(projections), 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Projection& each = projections[i];
    Multiply(x_grad, parts[i], Wanted(each, each.weight->value), /*adds=*/i > 0);
    AddProduct(Wanted(each, each.weight->grad), parts[i].t(), x);
    if (each.bias != nullptr) Wanted(each, each.bias->grad).add_(Widened(parts[i]).sum(0));
  }
  return x_grad;
}

}  // namespace

Activation Activation::Of(const std::function<at::Tensor(const at::Tensor&)>& cheap,
                          const at::Tensor& source, bool recompute) {
  if (!recompute) return {cheap(source)};
  return {cheap(source), [cheap, kept = source.detach()] { return cheap(kept); }};
}

at::Tensor Linear(const Activation& x, const std::vector<Projection>& projections) {
  at::Tensor input = x.value.detach();
  const std::function<at::Tensor()> input_again = x.remake ? x.remake : [input] { return input; };
  return WithBackward(Forward(input, projections), {x.value},
                      [input_again, projections](const at::Tensor& grad) {
                        return std::vector{Backward(grad, input_again(), projections)};
                      });
}

void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b) {
  const at::ScalarType wide = sum.scalar_type();
  const bool as_they_are = a.scalar_type() == b.scalar_type() &&
                           (a.scalar_type() == wide || WideType(a.scalar_type()) == wide);
  Multiply(sum, as_they_are ? a : a.to(wide), as_they_are ? b : b.to(wide), /*adds=*/true);
}

}  // namespace keel
