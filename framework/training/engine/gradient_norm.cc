#include "framework/training/engine/gradient_norm.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/update.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

at::Tensor GradientNorm(const ModelRunner& runner) {
  std::vector<at::Tensor> counted;
  for (const OwnedSlice& slice : runner.store().slices()) {
    if (!slice.elements.empty() && IsFirstCopy(runner, *slice.parameter))
      counted.push_back(slice.grad);
  }
  const at::Tensor& any = runner.store().slices().front().grad;
  const at::Tensor total = counted.empty() ? at::zeros({}, any.options().dtype(at::kDouble))
                                           : KernelFor<SquaresKernel>(any).Sum(counted);
  for (const Group& group : {runner.store().slice_owners(), runner.state().tp, runner.state().pp}) {
    group.AllReduce(total).Wait();
  }
  return total.sqrt();
}

Optimizer::Guard GuardOf(const at::Tensor& norm, double limit) {
  return {norm.isfinite().logical_not(),
          limit > 0 ? (limit / (norm + 1e-6)).clamp_max(1) : at::Tensor()};
}

}  // namespace keel
