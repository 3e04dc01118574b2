// On the mirror, attention goes through the calls that a GPU's libraries take, and their demands
// are checked. "varlen" has flash attention's rules, and "padded" has cuDNN's.

#include <ATen/ATen.h>

#include "framework/compute/kernels/varlen_attention.h"
#include "tests/support/device_cost.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

// What a library does within a call is not counted, so this is no upload.
at::Tensor LibraryResult(const at::Tensor& host, at::ScalarType type) {
  at::Tensor result = at::empty(host.sizes(), at::TensorOptions(Mirror()).dtype(type));
  HostView(result).copy_(host);
  return result;
}

template <bool kIsFlash>
class MirrorVarlen : public VarlenAttention {
  VarlenRules Rules(c10::Device /*device*/) const override {
    if (kIsFlash) return {.aligns_bottom_right = true, .multiprocessors = 132, .has_windows = true};
    return {.wants_few_shapes = true};
  }

  // The reference kernel aligns a causal mask at the bottom right, as flash attention does.
  static AttentionPlan CheckedPlan(const Sequences& s) {
    KEEL_CHECK(s.query_starts.scalar_type() == at::kInt && s.query_starts.device() == Mirror());
    KEEL_CHECK(s.key_starts.scalar_type() == at::kInt && s.key_starts.device() == Mirror());
    KEEL_CHECK(s.in.q.stride(2) == 1 && s.in.k.stride(2) == 1 && s.in.v.stride(2) == 1);
    const at::Tensor queries = HostView(s.query_starts);
    const at::Tensor keys = HostView(s.key_starts);
    KEEL_CHECK(queries.size(0) == keys.size(0) && queries[0].item<int>() == 0 &&
               keys[0].item<int>() == 0);
    KEEL_CHECK(queries[-1].item<int>() == s.in.q.size(0) && keys[-1].item<int>() == s.in.k.size(0));
    KEEL_CHECK(queries.diff().max().item<int>() == s.most_queries &&
               keys.diff().max().item<int>() == s.most_keys);
    std::vector<AttentionBlock> blocks;
    for (int64_t i = 0; i + 1 < queries.size(0); ++i) {
      const AttentionBlock block = {{queries[i].item<int>(), queries[i + 1].item<int>()},
                                    {keys[i].item<int>(), keys[i + 1].item<int>()},
                                    s.causal};
      KEEL_CHECK(!block.queries.empty() && !block.keys.empty());
      const int64_t more_keys = block.keys.size() - block.queries.size();
      KEEL_CHECK(!s.causal || more_keys == 0 || (kIsFlash && more_keys > 0));
      blocks.push_back(block);
    }
    ++ThreadDeviceCost().attention_calls;
    KEEL_CHECK(s.options.soft_cap == 0 && (s.options.window == 0 || (kIsFlash && s.causal)));
    if (s.options.window == 0) return AttentionPlan(blocks).With(s.options);
    // A window needs square causal blocks, so the keys in front of them become blocks of their own.
    TokenPositions positions = {.keys = Indices({0, s.in.k.size(0)})};
    for (size_t i = 0, count = blocks.size(); i < count; ++i) {
      const auto [own, seen, causal] = blocks[i];
      blocks[i].keys.begin = seen.end - own.size();
      std::ranges::copy(Indices(blocks[i].keys), std::back_inserter(positions.queries));
      blocks.push_back({own, {seen.begin, seen.end - own.size()}});
    }
    return AttentionPlan(blocks, positions).With(s.options);
  }

  static Qkv OnHost(const Qkv& in) { return {HostView(in.q), HostView(in.k), HostView(in.v)}; }

  Attended Attend(const Sequences& s) const override {
    const Attended host = Attended::Empty(HostView(s.in.q));
    AttentionKernel().Forward(OnHost(s.in), CheckedPlan(s),
                              {host.output.zero_(), host.log_sum_exp.fill_(-1e30)});
    Attended result = {LibraryResult(host.output, s.in.q.scalar_type()),
                       LibraryResult(host.log_sum_exp.t(), host.log_sum_exp.scalar_type())};
    CountOperator({s.in.q, s.in.k, s.in.v, result.output, result.log_sum_exp});
    return result;
  }

  Qkv Differentiate(const Sequences& s, const Attended& merged,
                    const at::Tensor& grad) const override {
    const at::ScalarType type = s.in.q.scalar_type();
    KEEL_CHECK(merged.output.is_contiguous() && merged.log_sum_exp.is_contiguous() &&
               grad.is_contiguous());
    KEEL_CHECK(merged.output.scalar_type() == type && grad.scalar_type() == type);
    KEEL_CHECK(merged.output.sizes() == s.in.q.sizes() && grad.sizes() == s.in.q.sizes() &&
               merged.log_sum_exp.size(1) == s.in.q.size(0));
    const auto zeros = [](const at::Tensor& x) { return at::zeros(x.sizes(), at::kDouble); };
    const Qkv host = {zeros(s.in.q), zeros(s.in.k), zeros(s.in.v)};
    AttentionKernel().Backward(OnHost(s.in), CheckedPlan(s),
                               {HostView(merged.output), HostView(merged.log_sum_exp).t()},
                               HostView(grad), host);
    Qkv grads = {LibraryResult(host.q, type), LibraryResult(host.k, type),
                 LibraryResult(host.v, type)};
    CountOperator({s.in.q, s.in.k, s.in.v, merged.output, merged.log_sum_exp, grad, grads.q,
                   grads.k, grads.v});
    return grads;
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "varlen", MirrorVarlen<true>, c10::DeviceType::PrivateUse1,
                     1);
KEEL_REGISTER_KERNEL(AttentionKernel, "padded", MirrorVarlen<false>, c10::DeviceType::PrivateUse1,
                     -1);

}  // namespace
}  // namespace keel
