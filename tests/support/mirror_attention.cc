// On the mirror, attention goes through the calls that a GPU's libraries take, and their demands
// are checked.

#include <ATen/ATen.h>

#include "framework/kernels/varlen_attention.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

class MirrorVarlen : public VarlenAttention {
  // Calls `visit` with each sequence's block, and its rows on the host.
  template <typename Visit>
  static void ForEach(const Sequences& s, const Visit& visit) {
    KEEL_CHECK(s.query_starts.scalar_type() == at::kInt && s.query_starts.device() == Mirror());
    KEEL_CHECK(s.in.q.stride(2) == 1 && s.in.k.stride(2) == 1 && s.in.v.stride(2) == 1);
    const at::Tensor queries = HostView(s.query_starts);
    const at::Tensor keys = HostView(s.key_starts);
    KEEL_CHECK(queries[-1].item<int>() == s.in.q.size(0) && keys[-1].item<int>() == s.in.k.size(0));
    KEEL_CHECK(queries.diff().max().item<int>() == s.most_queries &&
               keys.diff().max().item<int>() == s.most_keys);
    for (int64_t i = 0; i + 1 < queries.size(0); ++i) {
      const AttentionBlock block = {{queries[i].item<int>(), queries[i + 1].item<int>()},
                                    {keys[i].item<int>(), keys[i + 1].item<int>()},
                                    s.causal};
      KEEL_CHECK(!block.queries.empty() && !block.keys.empty());
      visit(std::vector{block}, Qkv{HostView(s.in.q), HostView(s.in.k), HostView(s.in.v)});
    }
  }

  Attended Attend(const Sequences& s) const override {
    const Attended result = Attended::Empty(s.in.q);
    const Attended host = {HostView(result.output).zero_(),
                           HostView(result.log_sum_exp).fill_(-1e30)};
    ForEach(s,
            [&](const auto& block, const Qkv& in) { AttentionKernel().Forward(in, block, host); });
    return {result.output.to(s.in.q.scalar_type()), result.log_sum_exp.t().contiguous()};
  }

  Qkv Differentiate(const Sequences& s, const Attended& merged,
                    const at::Tensor& grad) const override {
    KEEL_CHECK(merged.output.is_contiguous() && merged.log_sum_exp.is_contiguous() &&
               grad.is_contiguous());
    KEEL_CHECK(merged.output.scalar_type() == s.in.q.scalar_type() &&
               grad.scalar_type() == s.in.q.scalar_type());
    const Qkv grads = {at::zeros_like(s.in.q), at::zeros_like(s.in.k), at::zeros_like(s.in.v)};
    ForEach(s, [&](const auto& block, const Qkv& in) {
      AttentionKernel().Backward(
          in, block, {HostView(merged.output), HostView(merged.log_sum_exp).t()}, HostView(grad),
          {HostView(grads.q), HostView(grads.k), HostView(grads.v)});
    });
    return grads;
  }
};
KEEL_OFFER_KERNEL(AttentionKernel, "varlen", MirrorVarlen, c10::DeviceType::PrivateUse1, 1);

}  // namespace
}  // namespace keel
