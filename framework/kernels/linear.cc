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

// The matrix of one or more projections, with its gradient where that is open.
struct Matrix {
  at::Tensor value;
  at::Tensor grad;
};

bool Follows(const at::Tensor& next, const at::Tensor& rows) {
  if (!next.defined() || !rows.defined()) return next.defined() == rows.defined();
  return next.is_alias_of(rows) && next.is_contiguous() && rows.is_contiguous() &&
         next.storage_offset() == rows.storage_offset() + rows.numel();
}

// Weights that lie end to end, as a store lays out those without biases, take one product together.
std::vector<Matrix> Matrices(const std::vector<Projection>& projections, bool with_grads) {
  std::vector<Matrix> matrices;
  for (const Projection& each : projections) {
    const Matrix next = {Wanted(each, each.weight->value),
                         with_grads ? Wanted(each, each.weight->grad) : at::Tensor()};
    if (matrices.empty() || !Follows(next.value, matrices.back().value) ||
        !Follows(next.grad, matrices.back().grad)) {
      matrices.push_back(next);
      continue;
    }
    for (at::Tensor* rows : {&matrices.back().value, &matrices.back().grad}) {
      if (rows->defined())
        *rows = rows->as_strided({rows->size(0) + next.value.size(0), rows->size(1)},
                                 {rows->size(1), 1});
    }
  }
  return matrices;
}

// Calls `visit` with each bias and its columns of `y`.
template <typename Visit>
void ForEachBias(const std::vector<Projection>& projections, const at::Tensor& y,
                 const Visit& visit) {
  int64_t column = 0;
  for (const Projection& each : projections) {
    const int64_t width = Wanted(each, each.weight->value).size(0);
    if (each.bias != nullptr) visit(each, y.narrow(1, column, width));
    column += width;
  }
}

at::Tensor Forward(const at::Tensor& x, const std::vector<Projection>& projections) {
  const std::vector<Matrix> matrices = Matrices(projections, /*with_grads=*/false);
  int64_t width = 0;
  for (const Matrix& matrix : matrices) width += matrix.value.size(0);
  at::Tensor y = x.new_empty({x.size(0), width});
  for (int64_t column = 0; const auto& [value, unused] : matrices) {
    Multiply(y.narrow(1, column, value.size(0)), x, value.t());
    column += value.size(0);
  }
  ForEachBias(projections, y, [](const Projection& each, const at::Tensor& part) {
    part.add_(Wanted(each, each.bias->value));
  });
  return y;
}

at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x,
                    const std::vector<Projection>& projections) {
  at::Tensor x_grad = x.new_empty(x.sizes());
  for (int64_t column = 0;
       const auto& [value, value_grad] : Matrices(projections, /*with_grads=*/true)) {
    const at::Tensor part = grad.narrow(1, column, value.size(0));
    Multiply(x_grad, part, value, /*adds=*/column > 0);
    AddProduct(value_grad, part.t(), x);
    column += value.size(0);
  }
  ForEachBias(projections, grad, [](const Projection& each, const at::Tensor& part) {
    Wanted(each, each.bias->grad).add_(Widened(part).sum(0));
  });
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
