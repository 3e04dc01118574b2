#include "framework/training/sampling/next_token.h"

#include <algorithm>
#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/gumbel.h"
#include "framework/compute/kernels/softmax.h"

namespace keel {
namespace {

// Returns the lowest logit of each row that top-k and top-p keep. `log_sum_exp` and the result are
// [rows], in float64 on the host. A nucleus is usually a small part of the vocabulary, so this
// sorts only as many of the largest logits as it takes.
at::Tensor LowestOfNucleus(const at::Tensor& logits, const at::Tensor& log_sum_exp,
                           const SampleOptions& options) {
  const bool has_top_k = options.top_k > 0;
  for (int64_t wanted = has_top_k ? options.top_k : 256;; wanted *= 8) {
    const int64_t count = std::min(wanted, logits.size(1));
    const at::Tensor top = std::get<0>(logits.topk(count)).cpu().to(at::kDouble);
    if (options.top_p == 1) return top.select(1, count - 1);
    const at::Tensor mass =
        (has_top_k ? top.softmax(1) : (top - log_sum_exp.unsqueeze(1)).exp()).cumsum(1);
    const at::Tensor last = (mass < options.top_p).sum(1, /*keepdim=*/true);
    if (has_top_k || count == logits.size(1) || last.max().item<int64_t>() < count)
      return top.gather(1, last.clamp_max(count - 1)).squeeze(1);
  }
}

// Every filter comes down to a lowest logit, so tokens that tie are kept or dropped together.
std::vector<Draw> DrawsOf(const at::Tensor& logits, const at::Tensor& largest,
                          const at::Tensor& log_total, std::span<const RandomStream> noise,
                          const SampleOptions& options) {
  const auto on_host = [](const at::Tensor& x) { return x.cpu().to(at::kDouble); };
  at::Tensor lowest = at::full({logits.size(0)}, -INFINITY, at::kDouble);
  if (options.min_p > 0) lowest = on_host(largest) + std::log(options.min_p);
  if (options.top_k > 0 || options.top_p < 1)
    lowest =
        lowest.maximum(LowestOfNucleus(logits, on_host(largest) + on_host(log_total), options));
  std::vector<Draw> draws;
  draws.reserve(noise.size());
  const auto of_row = lowest.accessor<double, 1>();
  for (int64_t i = 0; i < std::ssize(noise); ++i) draws.push_back({noise[i], of_row[i]});
  return draws;
}

}  // namespace

// The filters need the whole vocabulary, so the tp ranks first reshard the logits by sequence.
at::Tensor ChooseTokens(const FusedHead& head, const at::Tensor& hidden,
                        std::span<const RandomStream> noise, const SampleOptions& options) {
  at::Tensor logits = Widened(head.Logits(hidden));
  if (head.group().size() > 1) logits = head.ToWholeRows(logits);
  at::Tensor chosen = at::zeros({hidden.size(0), 2}, hidden.options().dtype(at::kDouble));
  if (const Range own = head.OwnTokens(hidden.size(0)); !own.empty()) {
    auto [sums, ids] = KernelFor<SoftmaxKernel>(logits).Sum(logits);
    const at::Tensor largest = sums.select(1, 0);
    const at::Tensor log_total = sums.select(1, 1).log();
    if (options.temperature > 0) {
      ids = KernelFor<GumbelKernel>(logits).Argmax(
          logits,
          DrawsOf(logits, largest, log_total, noise.subspan(own.begin, own.size()), options));
    }
    ids = ids.clamp(0, logits.size(1) - 1);  // A row of NaN has no argmax.
    const at::Tensor log_prob = logits.gather(1, ids.unsqueeze(1)).squeeze(1) - largest - log_total;
    chosen.slice(0, own.begin, own.end)
        .copy_(at::stack({ids.to(at::kDouble), log_prob.to(at::kDouble).clamp_max(0)}, 1));
  }
  head.group().AllReduce(chosen).Wait();
  return chosen;
}

}  // namespace keel
