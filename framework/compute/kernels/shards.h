// Moves a rank's tensor-parallel shard out of a whole parameter, and back into it.
#pragma once

#include <vector>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// Returns the ranges that this rank holds along `shard.dim`. For a parameter that is not sharded,
// that is all of its first dimension.
std::vector<Range> PiecesOf(const Parameter& parameter);

// Returns the indices in all of the ranges, in order.
at::Tensor IndicesOfPieces(const std::vector<Range>& pieces, c10::Device device);

// Returns this rank's shard of `whole`. It is a view, unless the parameter is a fused weight.
at::Tensor ShardOf(const Parameter& parameter, const at::Tensor& whole);

// Copies `shard` to this rank's place in `whole`.
void PutShard(const Parameter& parameter, const at::Tensor& shard, const at::Tensor& whole);

}  // namespace keel
