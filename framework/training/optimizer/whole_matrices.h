// Applies a function to whole matrices whose elements are spread over the ranks.
#pragma once

#include <functional>
#include <vector>

#include "framework/training/optimizer/dealer.h"
#include "framework/training/optimizer/optimizer.h"

namespace keel {

// The matrices are dealt out to the ranks of a pipeline stage, so that each is computed once. A
// rank holds one whole matrix at a time. All of those ranks must call every method together.
class WholeMatrices {
 public:
  // Returns a matrix of the same shape. It must commute with transposing and with reordering rows,
  // because it may be given a parameter's transpose, or a fused weight's shards end to end.
  using Function = std::function<at::Tensor(const at::Tensor&)>;

  // Every slice must be of a matrix.
  WholeMatrices(std::vector<OwnedSlice> slices, const OptimizerPlacement& placement);

  // Replaces each slice's `grad` with its part of `function` of the whole gradient.
  void TransformGrads(const Function& function) const;

 private:
  void TransformShards(const std::vector<Dealer::Hand>& shards, const Function& function) const;
  at::Tensor Transformed(size_t slice, const at::Tensor& dealt, const Function& function) const;

  std::vector<OwnedSlice> slices_;
  OptimizerPlacement placement_;
  Dealer among_replicas_;  // It puts a tp shard together.
  Dealer among_tp_;        // It puts a matrix together from its tp shards.
  // Exact mode gives the function each matrix as it is stored. For a sharded one, this has the
  // stored index of each row that is dealt.
  std::vector<at::Tensor> stored_orders_;
};

}  // namespace keel
