#include "framework/kernels/linear.h"

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"

namespace keel {
namespace {

std::vector<int64_t> Widths(const std::vector<Projection>& projections) {
  std::vector<int64_t> widths;
  widths.reserve(projections.size());
  for (const Projection& projection : projections) {
    widths.push_back(projection.weight->value.size(0));
  }
  return widths;
}

at::Tensor Forward(const at::Tensor& x, const std::vector<Projection>& projections) {
  const std::vector<int64_t> widths = Widths(projections);
  at::Tensor y = x.new_empty({x.size(0), c10::sum_integers(widths)});
  std::vector<at::Tensor> parts = y.split_with_sizes(widths, 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [weight, bias] = projections[i];
    at::mm_out(parts[i], x, weight->value.t());
    if (bias != nullptr) parts[i].add_(bias->value);
  }
  return y;
}

at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x,
                    const std::vector<Projection>& projections) {
  at::Tensor x_grad = at::empty_like(x);
  const std::vector<at::Tensor> parts = grad.split_with_sizes(Widths(projections), 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [weight, bias] = projections[i];
    x_grad.addmm_(parts[i], weight->value, /*beta=*/i == 0 ? 0 : 1);
    AddProduct(weight->grad, parts[i].t(), x);
    if (bias != nullptr) bias->grad.add_(Widened(parts[i]).sum(0));
  }
  return x_grad;
}

}  // namespace

at::Tensor Linear(const at::Tensor& x, const std::vector<Projection>& projections) {
  const at::Tensor input = x.detach();
  return WithBackward(Forward(input, projections), {x}, [=](const at::Tensor& grad) {
    return std::vector{Backward(grad, input, projections)};
  });
}

void AddProduct(const at::Tensor& sum, const at::Tensor& a, const at::Tensor& b) {
  if (a.size(1) > 0) sum.addmm_(a.to(sum.scalar_type()), b.to(sum.scalar_type()));
}

}  // namespace keel
