#include "framework/engine/whole_model.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/kernels/update.h"

namespace keel {
namespace {

// Both ends of a pipeline hold all that is in the table's bundle.
bool IsTiedTable(const ModelRunner& runner, const Parameter& parameter) {
  return runner.model().tied() && std::ranges::count(*runner.model().head(), &parameter) > 0;
}

// Small tensors, in one collective.
void SumTogether(const Group& group, const std::vector<at::Tensor>& grads) {
  if (group.size() == 1 || grads.empty()) return;
  const at::Tensor joined = at::cat(grads);
  group.AllReduce(joined).Wait();
  int64_t offset = 0;
  for (const at::Tensor& grad : grads) {
    grad.copy_(joined.narrow(0, offset, grad.size(0)));
    offset += grad.size(0);
  }
}

}  // namespace

bool IsFirstCopy(const ModelRunner& runner, const Parameter& parameter) {
  const ParallelState& state = runner.state();
  return (parameter.shard.dim || state.tp.rank() == 0) &&
         (!IsTiedTable(runner, parameter) || state.pp.rank() == 0);
}

void SumGradientsOfCopies(const ModelRunner& runner) {
  const ParallelState& state = runner.state();
  std::vector<at::Tensor> vectors;
  for (const auto& [parameter, elements, value, grad] : runner.store().slices()) {
    if (IsTiedTable(runner, *parameter)) state.pipeline_ends.AllReduce(grad).Wait();
    if (parameter->shard.dim) continue;
    if (parameter->shape.size() == 1) {
      vectors.push_back(grad);
    } else {
      state.tp.AllReduce(grad).Wait();
    }
  }
  SumTogether(state.tp, vectors);
}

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

// Each element has one holder, and the other ranks add zeros to it.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field) {
  const ParallelState& state = runner.state();
  const std::vector<OwnedSlice>& slices = runner.store().slices();
  at::Tensor whole = (slices.front().*field).new_zeros(parameter.shape);
  const auto slice = std::ranges::find(slices, &parameter, &OwnedSlice::parameter);
  if (slice != slices.end()) {
    if (IsFirstCopy(runner, parameter)) {
      const at::Tensor place = parameter.shard.PartOf(whole);
      const at::Tensor part = place.contiguous();
      part.flatten().slice(0, slice->elements.begin, slice->elements.end).copy_((*slice).*field);
      runner.store().slice_owners().AllReduce(part).Wait();
      place.copy_(part);
    }
    state.tp.AllReduce(whole).Wait();
  }
  state.pp.AllReduce(whole).Wait();
  return whole;
}

}  // namespace keel
