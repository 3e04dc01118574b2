// Attention over the KV cache as a multithreaded SIMD kernel for the CPU.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cached_attention.h"
#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/simd/decode_loops.h"

namespace keel {
namespace {

class VectorCachedAttention : public ForFloats<CachedAttentionKernel> {
 public:
  // Consecutive tasks have the same key head, so a shared prompt stays in the processor's cache.
  at::Tensor Attend(const at::Tensor& q, const at::Tensor& keys, const at::Tensor& values,
                    const CacheReads& reads, const AttentionOptions& options) const override {
    const int64_t size = q.size(2);
    if (size % DecodeLoops::kSizeUnit != 0)
      return CachedAttentionKernel::Attend(q, keys, values, reads, options);
    const at::Tensor dense = q.stride(2) == 1 && q.stride(1) == size ? q : q.contiguous();
    at::Tensor output = at::empty(q.sizes(), q.options());
    const FloatRows in(dense), out(output), key_heads(keys), value_heads(values);
    const int64_t group = q.size(1) / keys.size(0);
    const int64_t sequences = q.size(0);
    const DecodeLoops& loops = DecodeLoops::Best();
    OnThreadsByTask(keys.size(0) * sequences, [&](int64_t task) {
      const int64_t head = task / sequences;
      const int64_t i = task % sequences;
      loops.Attend({in[i] + head * group * size,
                    out[i] + head * group * size,
                    group,
                    size,
                    key_heads[head],
                    value_heads[head],
                    {reads.sequences[i].prompt, reads.sequences[i].own},
                    static_cast<float>(options.ScaleFor(size)),
                    static_cast<float>(options.soft_cap)});
    });
    return output;
  }
};
KEEL_REGISTER_KERNEL(CachedAttentionKernel, "vector", VectorCachedAttention, c10::kCPU, 2);

}  // namespace
}  // namespace keel
