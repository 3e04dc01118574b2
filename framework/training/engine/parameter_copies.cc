#include "framework/training/engine/parameter_copies.h"

#include <algorithm>

#include <ATen/ATen.h>

namespace keel {
namespace {

// With a tied head, the first and the last stage both hold every parameter of the embedding's
// bundle.
bool IsTiedTable(const ModelRunner& runner, const Parameter& parameter) {
  return runner.model().tied() && std::ranges::count(*runner.model().head(), &parameter) > 0;
}

// Sums several small tensors over the group in a single all-reduce.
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

Range ShareOf(const ModelRunner& runner, const OwnedSlice& slice) {
  if (!IsFirstCopy(runner, *slice.parameter)) return {};
  const Group& replicas = runner.ReplicasOf(*slice.parameter);
  const bool is_shared = runner.SliceOwnersOf(*slice.parameter).size() == 1;
  return is_shared ? slice.elements.Part(replicas.rank(), replicas.size()) : slice.elements;
}

void SumGradientsOfCopies(const ModelRunner& runner, const std::vector<OwnedSlice>& slices) {
  constexpr int64_t kLargestFactor = 1 << 18;  // An adapter has many matrices this small.
  const ParallelState& state = runner.state();
  std::vector<at::Tensor> small;
  for (const auto& [parameter, elements, value, grad] : slices) {
    if (IsTiedTable(runner, *parameter)) state.pipeline_ends.AllReduce(grad).Wait();
    if (parameter->shard.dim) continue;
    if (parameter->shape.size() == 1 || parameter->local_size() <= kLargestFactor) {
      small.push_back(grad);
    } else {
      state.tp.AllReduce(grad).Wait();
    }
  }
  SumTogether(state.tp, small);
}

}  // namespace keel
