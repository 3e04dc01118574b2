// Variable-length attention through libtorch's flash attention and cuDNN operators.

#include <algorithm>
#include <bit>

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <torch/version.h>

#include "framework/compute/kernels/varlen_attention.h"

namespace keel {
namespace {

int ComputeCapabilityMajor(const KernelUse& use) {
  return at::cuda::getDeviceProperties(use.device.index())->major;
}

std::string WhyUsuallyUnsupported(const KernelUse& use, int64_t widest_head) {
  if (use.type != at::kBFloat16) return "it is only for bfloat16";
  if (ComputeCapabilityMajor(use) < 8) return "it needs an A100 or later";
  if (std::ranges::any_of(use.head_dims,
                          [&](int64_t size) { return size % 8 != 0 || size > widest_head; }))
    return absl::StrCat("it needs a head_dim that is a multiple of 8, up to ", widest_head);
  return "";
}

// The backward operators require the forward pass's RNG state, but never read it without dropout.
at::Tensor NoRandomState(const at::Tensor& like, at::IntArrayRef shape, c10::ScalarType type) {
  return at::empty(shape, like.options().dtype(type));
}

class Flash : public VarlenAttention {
 public:
  std::string WhyUnsupported(const KernelUse& use) const override {
    return WhyUsuallyUnsupported(use, 256);
  }

 private:
  VarlenRules Rules(c10::Device device) const override {
    return {
        .aligns_bottom_right = true,
        .multiprocessors = at::globalContext().deterministicAlgorithms()
                               ? at::cuda::getDeviceProperties(device.index())->multiProcessorCount
                               : 0,
        .has_windows = true};
  }

  // With a maximum of 1 query, the operator takes a decoding path that reshapes grouped-query
  // heads.
  static int64_t MostQueries(const Sequences& s) { return std::max<int64_t>(s.most_queries, 2); }

  // Returns how many keys a query sees before its own, and after it. Unset means no limit.
  static std::pair<std::optional<int64_t>, std::optional<int64_t>> Reach(const Sequences& s) {
    if (s.options.window == 0) return {};
    return {s.options.window - 1, 0};
  }

  Attended Attend(const Sequences& s) const override {
    const auto [before, after] = Reach(s);
    const auto result = at::_flash_attention_forward(
        s.in.q, s.in.k, s.in.v, s.query_starts, s.key_starts, MostQueries(s), s.most_keys,
        /*dropout_p=*/0, s.causal, /*return_debug_mask=*/false, s.options.scale, before, after);
    return {std::get<0>(result), std::get<1>(result)};
  }

  Qkv Differentiate(const Sequences& s, const Attended& merged,
                    const at::Tensor& grad) const override {
    const auto [before, after] = Reach(s);
    const auto [q, k, v] = at::_flash_attention_backward(
        grad, s.in.q, s.in.k, s.in.v, merged.output, merged.log_sum_exp, s.query_starts,
        s.key_starts, MostQueries(s), s.most_keys, /*dropout_p=*/0, s.causal,
        NoRandomState(grad, {2}, c10::kUInt64), NoRandomState(grad, {}, c10::kUInt64),
        s.options.scale, before, after);
    return {q, k, v};
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "flash", Flash, c10::kCUDA, 1);

class Cudnn : public VarlenAttention {
 public:
  // Before 2.14, libtorch's ragged backward pass reads out of bounds. That could crash the
  // self-test itself, so the version is checked here.
  std::string WhyUnsupported(const KernelUse& use) const override {
    if (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 14) return "it needs libtorch 2.14";
    if (at::Context::versionRuntimeCuDNN() < 91800) return "it needs cuDNN 9.18";
    if (ComputeCapabilityMajor(use) != 9 && ComputeCapabilityMajor(use) != 10)
      return "it needs an H100 or a B200";
    if (at::globalContext().deterministicAlgorithms()) return "it needs run.deterministic = false";
    return WhyUsuallyUnsupported(use, 128);
  }

 private:
  VarlenRules Rules(c10::Device /*device*/) const override { return {.wants_few_shapes = true}; }

  // cuDNN also builds a graph for each new maximum sequence length, so that is rounded up to a
  // power of two.
  static int64_t Bound(int64_t most) {
    return static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(most, 256)));
  }

  // The operator supports neither grouped-query attention nor non-contiguous inputs.
  static Qkv Dense(const Qkv& in) {
    const int64_t group = in.q.size(1) / in.k.size(1);
    return {in.q.contiguous(), in.k.repeat_interleave(group, 1), in.v.repeat_interleave(group, 1)};
  }

  Attended Attend(const Sequences& s) const override {
    const Qkv in = Dense(s.in);
    const auto result =
        at::_cudnn_attention_forward(in.q, in.k, in.v, /*attn_bias=*/std::nullopt, s.query_starts,
                                     s.key_starts, Bound(s.most_queries), Bound(s.most_keys),
                                     /*compute_log_sumexp=*/true, /*dropout_p=*/0, s.causal,
                                     /*return_debug_mask=*/false, s.options.scale);
    return {std::get<0>(result), std::get<1>(result)};
  }

  Qkv Differentiate(const Sequences& s, const Attended& merged,
                    const at::Tensor& grad) const override {
    const Qkv in = Dense(s.in);
    const auto [q, k, v] = at::_cudnn_attention_backward(
        grad, in.q, in.k, in.v, merged.output, merged.log_sum_exp,
        NoRandomState(grad, {}, at::kLong), NoRandomState(grad, {}, at::kLong),
        /*attn_bias=*/at::Tensor(), s.query_starts, s.key_starts, Bound(s.most_queries),
        Bound(s.most_keys), /*dropout_p=*/0, s.causal, s.options.scale);
    const auto by_key_head = [&](const at::Tensor& x) {
      return x.unflatten(1, {s.in.k.size(1), -1}).sum(2, false, at::kFloat);
    };
    return {q, by_key_head(k), by_key_head(v)};
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "cudnn", Cudnn, c10::kCUDA, 2);

}  // namespace
}  // namespace keel
