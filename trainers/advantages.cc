#include "trainers/advantages.h"

#include <ATen/ATen.h>

#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// Whether all values are equal up to rounding error, which a division by the standard deviation
// would amplify.
bool AllEqual(const at::Tensor& x) {
  return (x.max() - x.min() <= kTie * x.abs().max()).item<bool>();
}

}  // namespace

at::Tensor GroupAdvantages(const Batch& batch, const at::Tensor& rewards,
                           std::optional<double> eps) {
  at::Tensor advantages = at::zeros_like(rewards);
  for (int64_t i = 0; i < batch.size(); ++i) {
    const auto of_group = [&](const at::Tensor& x) {
      return x.slice(0, batch.FirstSequence(i), batch.FirstSequence(i + 1));
    };
    const at::Tensor group = of_group(rewards);
    if (AllEqual(group)) continue;
    of_group(advantages).copy_(group - group.mean());
    if (eps) of_group(advantages).div_(group.std(/*unbiased=*/true) + *eps);
  }
  return advantages;
}

void WhitenAdvantages(std::vector<Batch>& batches) {
  std::vector<at::Tensor> parts;
  parts.reserve(batches.size());
  for (const Batch& batch : batches) parts.push_back(batch.advantage);
  const at::Tensor all = at::cat(parts);
  const at::Tensor mean = all.mean();
  const at::Tensor deviation = all.std(/*unbiased=*/false);
  const bool flat = AllEqual(all);
  for (Batch& batch : batches) {
    batch.advantage = flat ? at::zeros_like(batch.advantage) : (batch.advantage - mean) / deviation;
  }
}

}  // namespace keel
