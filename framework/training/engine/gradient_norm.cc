#include "framework/training/engine/gradient_norm.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/update.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

at::Tensor GradientNorm(const ModelRunner& runner) {
  const ParallelState& state = runner.state();
  const at::Tensor& any = runner.store().slices().front().grad;
  // Sums over the parameters that ep divides, or over the others.
  const auto squares = [&](bool divided, const Group& slice_owners) {
    std::vector<at::Tensor> counted;
    for (const auto& [parameter, elements, value, grad] : runner.store().slices()) {
      if (!elements.empty() && IsFirstCopy(runner, *parameter) &&
          (parameter->expert && state.ep.size() > 1) == divided)
        counted.push_back(grad);
    }
    at::Tensor sum = counted.empty() ? at::zeros({}, any.options().dtype(at::kDouble))
                                     : KernelFor<SquaresKernel>(any).Sum(counted);
    slice_owners.AllReduce(sum).Wait();
    return sum;
  };
  const at::Tensor total = squares(/*divided=*/false, runner.store().slice_owners());
  if (state.ep.size() > 1) {
    const at::Tensor of_experts = squares(/*divided=*/true, runner.expert_slice_owners());
    state.ep.AllReduce(of_experts).Wait();
    total.add_(of_experts);
  }
  for (const Group& group : {state.tp, state.pp}) group.AllReduce(total).Wait();
  return total.sqrt();
}

Optimizer::Guard GuardOf(const at::Tensor& norm, double limit) {
  return {norm.isfinite().logical_not(),
          limit > 0 ? (limit / (norm + 1e-6)).clamp_max(1) : at::Tensor()};
}

}  // namespace keel
