#include "framework/compute/kernels/shards.h"

#include <ATen/ATen.h>

namespace keel {

std::vector<Range> PiecesOf(const Parameter& parameter) {
  if (!parameter.shard_pieces.empty()) return parameter.shard_pieces;
  return {parameter.shard.dim ? parameter.shard.range : Range{0, parameter.shape[0]}};
}

at::Tensor IndicesOfPieces(const std::vector<Range>& pieces, c10::Device device) {
  std::vector<int64_t> indices;
  for (const Range piece : pieces) std::ranges::copy(Indices(piece), std::back_inserter(indices));
  return at::tensor(indices, at::kLong).to(device);
}

at::Tensor ShardOf(const Parameter& parameter, const at::Tensor& whole) {
  if (parameter.shard_pieces.empty()) return parameter.shard.PartOf(whole);
  return whole.index_select(parameter.shard.dim.value_or(0),
                            IndicesOfPieces(parameter.shard_pieces, whole.device()));
}

void PutShard(const Parameter& parameter, const at::Tensor& shard, const at::Tensor& whole) {
  if (parameter.shard_pieces.empty()) {
    parameter.shard.PartOf(whole).copy_(shard);
  } else {
    whole.index_copy_(parameter.shard.dim.value_or(0),
                      IndicesOfPieces(parameter.shard_pieces, whole.device()), shard);
  }
}

}  // namespace keel
