#include "framework/compute/kernels/grouped_linear.h"

#include <algorithm>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/linear_passes.h"

namespace keel {
namespace {

// On a CPU, whole groups keep threads busier than the parts of one small matmul do, unless one
// group has more than a thread's share of the rows. The largest group must come first. Matmuls that
// communicate must run in order.
void ForEachGroup(const std::vector<RowGroup>& groups, const at::Tensor& x,
                  const std::function<void(int64_t)>& body) {
  const Group* tp =
      groups.empty() ? nullptr : groups.front().projections.front().weight->ordered_over;
  if (x.is_cpu() && !groups.empty() && (tp == nullptr || tp->size() == 1) &&
      groups.front().rows.size() * at::get_num_threads() <= x.size(0))
    return OnThreadsByTask(std::ssize(groups), body);
  for (int64_t i = 0; i < std::ssize(groups); ++i) body(i);
}

at::Tensor RowsOfGroup(const at::Tensor& x, const RowGroup& group) {
  return x.narrow(0, group.rows.begin, group.rows.size());
}

}  // namespace

at::Tensor GroupedLinear(const Activation& x, std::vector<RowGroup> groups, int64_t outputs) {
  std::erase_if(groups, [](const RowGroup& group) { return group.rows.empty(); });
  std::ranges::stable_sort(groups, std::greater(),
                           [](const RowGroup& group) { return group.rows.size(); });
  std::vector<LinearPasses> passes;
  passes.reserve(groups.size());
  for (const RowGroup& group : groups) passes.emplace_back(group.projections);

  const at::Tensor input = x.value.detach();
  const at::Tensor y = input.new_empty({input.size(0), outputs});
  ForEachGroup(groups, input, [&](int64_t i) {
    passes[i].Forward(RowsOfGroup(input, groups[i]), RowsOfGroup(y, groups[i]));
  });
  auto backward = [saved_input = KeptOrRemade(x), groups = std::move(groups),
                   passes = std::move(passes)](const at::Tensor& grad) mutable {
    const at::Tensor kept = saved_input();
    const at::Tensor x_grad = kept.new_empty(kept.sizes());
    ForEachGroup(groups, kept, [&](int64_t i) {
      const at::Tensor own_grad = RowsOfGroup(grad, groups[i]);
      passes[i].InputGrad(own_grad, RowsOfGroup(x_grad, groups[i]));
      passes[i].AddWeightGrads(own_grad, RowsOfGroup(kept, groups[i]));
    });
    return std::vector{x_grad};
  };
  return WithBackward(y, {x.value}, std::move(backward));
}

}  // namespace keel
