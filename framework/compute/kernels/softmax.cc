#include "framework/compute/kernels/softmax.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {

SoftmaxKernel::Sums SoftmaxKernel::Sums::Empty(const at::Tensor& logits) {
  return {at::empty({logits.size(0), 4}, logits.options().dtype(WideType(logits.scalar_type()))),
          at::empty({logits.size(0)}, logits.options().dtype(at::kLong))};
}

SoftmaxKernel::Sums SoftmaxKernel::Sum(const at::Tensor& logits) const {
  const at::Tensor x = Widened(logits);
  const auto [largest, top] = x.max(1);
  const at::Tensor shifted = x - largest.unsqueeze(1);
  const at::Tensor e = shifted.exp();
  return {at::stack({largest, e.sum(1), shifted.mul_(e).sum(1), x.sum(1)}, 1), top};
}

void SoftmaxKernel::Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                                  const at::Tensor& targets) const {
  const std::vector<at::Tensor> each = row_grads.split(1, 1);
  const at::Tensor log_p = (Widened(logits) - each[0]).sub_(each[1]);
  const at::Tensor grad = log_p.exp();
  grad.mul_(log_p.mul_(each[3]).add_(each[2])).add_(each[4]);
  const at::Tensor column = targets.clamp(0, logits.size(1) - 1).unsqueeze(1);
  logits.copy_(grad.scatter_add_(1, column, each[5] * (column == targets.unsqueeze(1))));
}

// The logits are rounded to multiples of 0.25, so that many of them tie for the maximum.
std::vector<at::Tensor> SoftmaxKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const int64_t columns : {1, 37, 1031, 5000}) {
    const at::Tensor logits =
        use.Sample({5, columns}, 0).mul_(24).round_().div_(4).sub_(columns == 37 ? 20 : 0);
    const auto [sums, top] = Sum(logits);
    const at::Tensor row_grads = at::cat(
        {sums.narrow(1, 0, 1), sums.narrow(1, 1, 1).log(), Widened(use.Sample({5, 4}, 1))}, 1);
    row_grads.narrow(1, 4, 1).div_(columns);
    Differentiate(
        logits, row_grads,
        at::tensor({int64_t{-3}, int64_t{0}, columns / 2, columns - 1, columns}).to(use.device));
    std::ranges::copy(sums.unbind(1), std::back_inserter(results));
    results.insert(results.end(), {top, logits});
  }
  return results;
}

}  // namespace keel
