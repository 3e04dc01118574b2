#include "framework/training/optimizer/whole_matrices.h"

#include <algorithm>
#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"

namespace keel {
namespace {

int64_t WholeSize(const Parameter& matrix) { return matrix.shape[0] * matrix.shape[1]; }

// Matrices of one size then come up in the same round, so that no rank waits long for another.
std::vector<OwnedSlice> SortedBySize(std::vector<OwnedSlice> slices) {
  std::ranges::stable_sort(slices, {},
                           [](const OwnedSlice& slice) { return WholeSize(*slice.parameter); });
  return slices;
}

Dealer::Holding HoldingOfReplica(const OwnedSlice& slice) {
  return {slice.parameter->local_size(), slice.elements};
}

// A matrix that is sharded by columns is dealt as its transpose, in which a shard is contiguous.
Dealer::Holding HoldingOfTpRank(const OwnedSlice& slice) {
  const Parameter& matrix = *slice.parameter;
  if (!matrix.shard.dim) return {WholeSize(matrix), {0, WholeSize(matrix)}};
  const int64_t length = matrix.shape[1 - *matrix.shard.dim];
  return {WholeSize(matrix), {matrix.shard.range.begin * length, matrix.shard.range.end * length}};
}

Dealer DealerFor(const Group& group, const std::vector<OwnedSlice>& slices,
                 Dealer::Holding (*holding)(const OwnedSlice&)) {
  std::vector<Dealer::Holding> holdings(slices.size());
  std::ranges::transform(slices, holdings.begin(), holding);
  return {group, holdings};
}

}  // namespace

WholeMatrices::WholeMatrices(std::vector<OwnedSlice> slices, const OptimizerPlacement& placement)
    : slices_(SortedBySize(std::move(slices))),
      placement_(placement),
      among_replicas_(DealerFor(placement.replicas, slices_, HoldingOfReplica)),
      among_tp_(DealerFor(placement.tp, slices_, HoldingOfTpRank)) {
  for (const OwnedSlice& slice : slices_) {
    const Parameter& matrix = *slice.parameter;
    at::Tensor& order = stored_orders_.emplace_back();
    if (matrix.ordered_over == nullptr || !matrix.shard.dim) continue;
    order = at::zeros({matrix.shape[*matrix.shard.dim]}, at::kLong);
    const Range own = matrix.shard.range;
    order.narrow(0, own.begin, own.size()).copy_(IndicesOfPieces(PiecesOf(matrix), c10::kCPU));
    placement.tp.AllReduce(order).Wait();
  }
}

at::Tensor WholeMatrices::Transformed(size_t slice, const at::Tensor& dealt,
                                      const Function& function) const {
  const at::Tensor& order = stored_orders_[slice];
  if (!order.defined()) return function(dealt);
  const int64_t dim = slices_[slice].parameter->shard.dim.value_or(0);
  const at::Tensor stored =
      at::empty_like(dealt).index_copy_(0, order, dealt).transpose(0, dim).contiguous();
  return function(stored).transpose(0, dim).index_select(0, order);
}

// In each round, every replica gets the shards of as many matrices as it has tp ranks.
void WholeMatrices::TransformGrads(const Function& function) const {
  const size_t replicas = placement_.replicas.size();
  const size_t round = replicas * placement_.tp.size();
  for (size_t first = 0; first < slices_.size(); first += round) {
    std::vector<Dealer::Hand> shards;
    for (size_t i = first; i < std::min(first + round, slices_.size()); ++i)
      shards.push_back({i, static_cast<int>(i % replicas), slices_[i].grad});
    among_replicas_.Gather(shards);
    TransformShards(shards, function);
    among_replicas_.Scatter(shards);
  }
}

void WholeMatrices::TransformShards(const std::vector<Dealer::Hand>& shards,
                                    const Function& function) const {
  std::vector<Dealer::Hand> matrices;
  std::vector<at::Tensor> views;  // Of this replica's shards, with the sharded dimension first.
  for (const Dealer::Hand& shard : shards) {
    if (!shard.whole.defined()) continue;
    const Parameter& matrix = *slices_[shard.tensor].parameter;
    views.push_back(
        shard.whole.view(matrix.local_shape()).transpose(0, matrix.shard.dim.value_or(0)));
    matrices.push_back(
        {shard.tensor, static_cast<int>(matrices.size()), views.back().contiguous().flatten()});
  }
  among_tp_.Gather(matrices);
  if (const size_t own = placement_.tp.rank(); own < matrices.size()) {
    const at::Tensor whole = matrices[own].whole.view({-1, views[own].size(1)});
    whole.copy_(Transformed(matrices[own].tensor, whole, function));
  }
  among_tp_.Scatter(matrices);
  for (size_t i = 0; i < views.size(); ++i) {
    if (!views[i].is_contiguous()) views[i].copy_(matrices[i].part.view(views[i].sizes()));
  }
}

}  // namespace keel
