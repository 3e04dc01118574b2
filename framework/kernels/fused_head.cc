#include "framework/kernels/fused_head.h"

#include <limits>

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/kernels/linear.h"

namespace keel {

at::Tensor FusedHead::Logits(const at::Tensor& hidden) const {
  return Widened(at::mm(hidden, weight_.value.t()));
}

FusedHead::LocalTargets FusedHead::Locate(const at::Tensor& targets) const {
  const at::Tensor offset = targets.unsqueeze(1) - vocabulary_.begin;
  const at::Tensor column = offset.clamp(0, vocabulary_.size() - 1);
  return {column, column == offset};
}

FusedHead::Chunk FusedHead::Forward(const at::Tensor& hidden, const at::Tensor& targets) const {
  const at::Tensor logits = Logits(hidden);
  at::Tensor largest =
      logits.new_full({logits.size(0), 1}, -std::numeric_limits<double>::infinity());
  at::Tensor target_logit = at::zeros_like(largest);
  if (!vocabulary_.empty()) {
    const auto [column, is_here] = Locate(targets);
    largest = logits.amax(1, /*keepdim=*/true);
    target_logit = logits.gather(1, column) * is_here;
  }
  group_.AllReduce(largest, Reduce::kMax).Wait();

  const at::Tensor exponentials = logits.sub_(largest).exp_();
  const at::Tensor sums = at::stack({target_logit, exponentials.sum(1, /*keepdim=*/true)});
  group_.AllReduce(sums).Wait();
  return {.hidden = hidden,
          .targets = targets,
          .log_prob = (sums[0] - largest - sums[1].log()).squeeze(1),
          .largest = largest,
          .total = sums[1],
          .exponentials = exponentials};
}

// The logits' gradient is grad * (one_hot - exponentials / total). Written as
// (-grad / total) * (exponentials - total * one_hot), its first factor can scale the narrow
// matrices on either side, which saves a pass over the wide one.
at::Tensor FusedHead::Backward(Chunk chunk, const at::Tensor& log_prob_grad) const {
  if (vocabulary_.empty()) return at::zeros_like(chunk.hidden);
  at::Tensor wide = std::move(chunk.exponentials);
  if (!wide.defined()) wide = Logits(chunk.hidden).sub_(chunk.largest).exp_();
  const auto [column, is_here] = Locate(chunk.targets);
  wide.scatter_add_(1, column, -chunk.total * is_here);

  const at::Tensor factor = -log_prob_grad.unsqueeze(1).to(wide.scalar_type()) / chunk.total;
  AddProduct(weight_.grad, wide.t(), chunk.hidden * factor);
  return at::mm(wide.to(chunk.hidden.scalar_type()), weight_.value).mul_(factor);
}

}  // namespace keel
