// Megatron-style sequence parallelism: between a row-parallel matmul and the next column-parallel
// matmul, the tp ranks shard the activations by token.
//
// An all-gather precedes a column-parallel matmul, and a reduce-scatter follows a row-parallel one.
// Each collective is the other's backward pass. All shards have the same size, so up to tp - 1 rows
// are padding. No token reads those rows, and their gradient is 0.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/linear_passes.h"
#include "framework/core/base/range.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/tensor_parallel.h"
#include "parallel/overlap.h"

namespace keel {
namespace {

PendingTensor StartAllGather(const at::Tensor& rows, int64_t tokens, const Group& group) {
  const at::Tensor all = rows.new_empty({rows.size(0) * group.size(), rows.size(1)});
  return {all.narrow(0, 0, tokens), group.AllGather(all, rows.contiguous())};
}

// The sum is computed and returned in float32 or wider.
PendingTensor StartReduceScatter(const at::Tensor& partial, const Group& group) {
  const int64_t tokens = partial.size(0);
  const int64_t rows = DivideRoundingUp(tokens, group.size());
  at::Tensor padded = Widened(partial);
  if (const int64_t padding = rows * group.size() - tokens; padding > 0)
    padded = at::constant_pad_nd(padded, {0, 0, 0, padding});
  const at::Tensor sum = padded.new_empty({rows, partial.size(1)});
  return {sum, group.ReduceScatter(sum, padded.contiguous())};
}

at::Tensor ReduceScatter(const at::Tensor& partial, const Group& group) {
  return StartReduceScatter(partial, group).Wait().to(partial.scalar_type());
}

// This points to either Forward or InputGrad.
using RowwiseMatmul = void (LinearPasses::*)(const at::Tensor&, const at::Tensor&);

// All-gathers `rows`, and writes their matmul to `result`, which has a row for each token. The
// matmul of this rank's own rows overlaps the all-gather. Returns the gathered rows.
at::Tensor GatherAndMultiply(const at::Tensor& rows, RowwiseMatmul multiply,
                             const std::vector<Projection>& projections, const at::Tensor& result,
                             const Group& group) {
  const int64_t tokens = result.size(0);
  const int64_t begin = std::min(group.rank() * rows.size(0), tokens);
  const int64_t end = std::min(begin + rows.size(0), tokens);
  PendingTensor gathering = StartAllGather(rows, tokens, group);
  (LinearPasses(projections).*multiply)(rows.slice(0, 0, end - begin), result.slice(0, begin, end));
  at::Tensor all = gathering.Wait();
  for (const auto [from, to] : {Range{0, begin}, Range{end, tokens}})
    (LinearPasses(projections).*multiply)(all.slice(0, from, to), result.slice(0, from, to));
  return all;
}

class SplitSequence : public TensorExchange {
 public:
  explicit SplitSequence(Options& options) : overlap_(options) {}

  int64_t Rows(int64_t tokens, const Group& group) const override {
    return DivideRoundingUp(tokens, group.size());
  }

  at::Tensor Gather(const at::Tensor& rows, int64_t tokens, const Group& group) const override {
    return WithBackward(
        StartAllGather(rows.detach(), tokens, group).Wait(), {rows},
        [group](const at::Tensor& grad) { return std::vector{ReduceScatter(grad, group)}; });
  }

  at::Tensor SumAndSplit(const at::Tensor& partial, const Group& group) const override {
    return WithBackward(ReduceScatter(partial.detach(), group), {partial},
                        [group, tokens = partial.size(0)](const at::Tensor& grad) {
                          return std::vector{StartAllGather(grad, tokens, group).Wait()};
                        });
  }

  // In the backward pass, the all-gather of a recomputed input overlaps the matmul for the input's
  // gradient. That gradient's reduce-scatter overlaps the matmul for the weights' gradients.
  at::Tensor GatherAndProject(const Activation& rows, int64_t tokens,
                              const std::vector<Projection>& projections,
                              const Group& group) const override {
    if (!overlap_.AppliesTo(rows.value))
      return TensorExchange::GatherAndProject(rows, tokens, projections, group);
    const at::Tensor own = rows.value.detach();
    const at::Tensor y = own.new_empty({tokens, OutputWidth(projections)});
    const at::Tensor all = GatherAndMultiply(own, &LinearPasses::Forward, projections, y, group);
    const auto backward = [kept = rows.remake ? at::Tensor() : all, remake = rows.remake,
                           width = own.size(1), projections, group](const at::Tensor& grad) {
      PendingTensor input =
          remake ? StartAllGather(remake(), grad.size(0), group) : PendingTensor{kept};
      const at::Tensor x_grad = grad.new_empty({grad.size(0), width});
      LinearPasses passes(projections);
      passes.InputGrad(grad, x_grad);
      const at::Tensor x = input.Wait();
      PendingTensor sum = StartReduceScatter(x_grad, group);
      passes.AddWeightGrads(grad, x);
      return std::vector{sum.Wait().to(grad.scalar_type())};
    };
    return WithBackward(y, {rows.value}, backward);
  }

  // The reduce-scatter of the first half of the outputs overlaps the matmul for the second half.
  at::Tensor ProjectAndSum(const Activation& x, const Projection& projection,
                           const Group& group) const override {
    if (!overlap_.AppliesTo(x.value)) return TensorExchange::ProjectAndSum(x, projection, group);
    const at::Tensor input = x.value.detach();
    const int64_t width = OutputWidth({projection});
    std::vector<std::pair<Range, PendingTensor>> halves;
    for (const int half : {0, 1}) {
      const Range outputs = Range{0, width}.Part(half, 2);
      Projection some = projection;
      some.outputs = outputs;
      const at::Tensor partial = input.new_empty({input.size(0), outputs.size()});
      LinearPasses({some}).Forward(input, partial);
      halves.emplace_back(outputs, StartReduceScatter(partial, group));
    }
    const at::Tensor y = input.new_empty({Rows(input.size(0), group), width});
    for (auto& [outputs, sum] : halves) y.slice(1, outputs.begin, outputs.end).copy_(sum.Wait());

    const auto backward = [saved_input = KeptOrRemade(x), projection,
                           group](const at::Tensor& grad) {
      const at::Tensor kept = saved_input();
      const at::Tensor x_grad = kept.new_empty(kept.sizes());
      const at::Tensor all =
          GatherAndMultiply(grad, &LinearPasses::InputGrad, {projection}, x_grad, group);
      LinearPasses({projection}).AddWeightGrads(all, kept);
      return std::vector{x_grad};
    };
    return WithBackward(y, {x.value}, backward);
  }

 private:
  Overlap overlap_;
};
KEEL_REGISTER(TensorExchange, "split_sequence", SplitSequence,
              "Shards activations by token between the matmuls of tensor parallelism");

}  // namespace
}  // namespace keel
