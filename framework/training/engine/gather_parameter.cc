#include "framework/training/engine/gather_parameter.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

// Exactly one rank writes each element and the others leave zeros, so all-reduces gather them.
at::Tensor GatherWhole(const ModelRunner& runner, const Parameter& parameter,
                       at::Tensor OwnedSlice::* field) {
  const ParallelState& state = runner.state();
  const std::vector<OwnedSlice>& slices = runner.store().slices();
  at::Tensor whole = (slices.front().*field).new_zeros(parameter.shape);
  const auto slice = std::ranges::find(slices, &parameter, &OwnedSlice::parameter);
  if (slice != slices.end()) {
    if (IsFirstCopy(runner, parameter)) {
      const at::Tensor part = ShardOf(parameter, whole).contiguous();
      part.flatten().slice(0, slice->elements.begin, slice->elements.end).copy_((*slice).*field);
      runner.SliceOwnersOf(parameter).AllReduce(part).Wait();
      PutShard(parameter, part, whole);
    }
    state.tp.AllReduce(whole).Wait();
  }
  if (parameter.expert) state.ep.AllReduce(whole).Wait();
  state.pp.AllReduce(whole).Wait();
  return whole;
}

}  // namespace keel
