// Between a row product and the next column product, tp ranks split the activations by token.
//
// An all-gather leads into a column product and a reduce-scatter out of a row product, and each is
// the other's backward pass. Shards are of one size, so up to tp - 1 rows are filler: no token
// reads them, and their gradient is 0.

#include <ATen/ATen.h>

#include "framework/base/range.h"
#include "framework/kernels/autograd.h"
#include "framework/model/tensor_parallel.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

at::Tensor AllGather(const at::Tensor& rows, int64_t tokens, const Group& group) {
  const at::Tensor all = rows.new_empty({rows.size(0) * group.size(), rows.size(1)});
  group.AllGather(all, rows.contiguous()).Wait();
  return all.narrow(0, 0, tokens);
}

at::Tensor ReduceScatter(const at::Tensor& partial, const Group& group) {
  const int64_t tokens = partial.size(0);
  const int64_t rows = DivideRoundingUp(tokens, group.size());
  at::Tensor filled = Widened(partial);
  if (const int64_t filler = rows * group.size() - tokens; filler > 0)
    filled = at::constant_pad_nd(filled, {0, 0, 0, filler});
  const at::Tensor sum = filled.new_empty({rows, partial.size(1)});
  group.ReduceScatter(sum, filled.contiguous()).Wait();
  return sum.to(partial.scalar_type());
}

class SplitSequence : public TensorExchange {
 public:
  int64_t Rows(int64_t tokens, const Group& group) const override {
    return DivideRoundingUp(tokens, group.size());
  }

  at::Tensor Gather(const at::Tensor& rows, int64_t tokens, const Group& group) const override {
    return WithBackward(
        AllGather(rows.detach(), tokens, group), {rows},
        [group](const at::Tensor& grad) { return std::vector{ReduceScatter(grad, group)}; });
  }

  at::Tensor SumAndSplit(const at::Tensor& partial, const Group& group) const override {
    return WithBackward(ReduceScatter(partial.detach(), group), {partial},
                        [group, tokens = partial.size(0)](const at::Tensor& grad) {
                          return std::vector{AllGather(grad, tokens, group)};
                        });
  }
};
KEEL_REGISTER(TensorExchange, "split_sequence", SplitSequence,
              "Splits activations by token between the products of tensor parallelism");

}  // namespace
}  // namespace keel
