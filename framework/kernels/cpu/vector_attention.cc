// Attention in Keel's own tiles. A task is one query head over the blocks of one example.

#include <algorithm>
#include <numeric>

#include <ATen/ATen.h>

#include "framework/kernels/attention_kernel.h"
#include "framework/kernels/cpu/for_floats.h"
#include "framework/kernels/cpu/threads.h"
#include "framework/simd/attention_loops.h"

namespace keel {
namespace {

using Cluster = std::vector<AttentionBlock>;

bool Overlap(Range a, Range b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

// Blocks that share a query or a key stay together and in order. The largest cluster comes first,
// so that the threads finish together.
std::vector<Cluster> Clusters(std::span<const AttentionBlock> blocks) {
  std::vector<size_t> label(blocks.size());
  std::iota(label.begin(), label.end(), 0);
  for (size_t i = 0; i < blocks.size(); ++i) {
    // Causal blocks have nothing in common with each other.
    for (size_t j = 0; !blocks[i].causal && j < blocks.size(); ++j) {
      const bool meet =
          Overlap(blocks[i].queries, blocks[j].queries) || Overlap(blocks[i].keys, blocks[j].keys);
      if (meet && label[i] != label[j])
        std::ranges::replace(label, size_t{label[j]}, size_t{label[i]});
    }
  }
  std::vector<Cluster> clusters(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) clusters[label[i]].push_back(blocks[i]);
  std::erase_if(clusters, [](const Cluster& cluster) { return cluster.empty(); });
  std::ranges::stable_sort(clusters, std::greater(), [](const Cluster& cluster) {
    int64_t pairs = 0;
    for (const AttentionBlock& block : cluster) pairs += block.queries.size() * block.keys.size();
    return pairs;
  });
  return clusters;
}

// One head's rows of a [tokens, heads, ...] tensor, from some token on.
AttentionLoops::Rows HeadRows(const at::Tensor& x, int64_t head, Range tokens) {
  return {x.data_ptr<float>() + tokens.begin * x.stride(0) + head * x.stride(1), x.stride(0)};
}

// Each head's rows next to each other. Far apart, they would crowd into a few sets of the cache.
at::Tensor ByHead(const at::Tensor& x) { return x.transpose(0, 1).contiguous().transpose(0, 1); }

template <typename Visit>
void ForEachHeadAndBlock(const Qkv& given, std::span<const AttentionBlock> blocks,
                         const Attended& result, const Visit& visit) {
  const Qkv in = {given.q.stride(2) == 1 ? given.q : given.q.contiguous(), ByHead(given.k),
                  ByHead(given.v)};
  const std::vector<Cluster> clusters = Clusters(blocks);
  const int64_t heads = in.q.size(1);
  OnThreadsByTask(std::ssize(clusters) * heads, [&](int64_t task) {
    const int64_t head = task % heads;
    const int64_t key_head = head / (heads / in.k.size(1));
    for (const AttentionBlock& block : clusters[task / heads]) {
      const auto& [queries, keys, causal] = block;
      visit(head, block,
            {queries.size(), keys.size(), in.q.size(2), causal, HeadRows(in.q, head, queries),
             HeadRows(in.k, key_head, keys), HeadRows(in.v, key_head, keys),
             HeadRows(result.output, head, queries), HeadRows(result.log_sum_exp, head, queries)});
    }
  });
}

class VectorAttention : public ForFloats<AttentionKernel> {
 public:
  std::string Obstacle(const KernelUse& use) const override {
    const auto fits = [](int64_t size) { return size % AttentionLoops::kSizeUnit == 0; };
    return std::ranges::all_of(use.head_dims, fits)
               ? ForFloats::Obstacle(use)
               : "it needs a head_dim that is a multiple of 16";
  }

  void Forward(const Qkv& in, std::span<const AttentionBlock> blocks,
               const Attended& result) const override {
    if (!Takes(in, result.output)) return AttentionKernel::Forward(in, blocks, result);
    const AttentionLoops& loops = AttentionLoops::Best();
    ForEachHeadAndBlock(in, blocks, result,
                        [&](int64_t /*head*/, const AttentionBlock& /*block*/,
                            const AttentionLoops::Block& rows) { loops.Forward(rows); });
  }

  // Each query head has its own sums for the keys and values, so that tasks never write to one
  // place.
  void Backward(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    if (!Takes(in, result.output) || !Takes(in, grads.q))
      return AttentionKernel::Backward(in, blocks, result, output_grad, grads);
    const at::Tensor sums = in.k.new_zeros({2, in.q.size(1), in.k.size(0), in.k.size(2)});
    const at::Tensor k_sums = sums[0].transpose(0, 1);
    const at::Tensor v_sums = sums[1].transpose(0, 1);
    const AttentionLoops& loops = AttentionLoops::Best();
    ForEachHeadAndBlock(
        in, blocks, result,
        [&](int64_t head, const AttentionBlock& block, const AttentionLoops::Block& rows) {
          loops.Backward(
              rows,
              {HeadRows(output_grad, head, block.queries), HeadRows(grads.q, head, block.queries),
               HeadRows(k_sums, head, block.keys), HeadRows(v_sums, head, block.keys)});
        });
    const at::Tensor by_key_head = sums.unflatten(1, {in.k.size(1), -1}).sum(2).transpose(1, 2);
    grads.k.add_(by_key_head[0]);
    grads.v.add_(by_key_head[1]);
  }

 private:
  // A plugin may bring heads of another size than its model declares, or results of other strides.
  static bool Takes(const Qkv& in, const at::Tensor& written) {
    return in.q.size(2) % AttentionLoops::kSizeUnit == 0 && written.stride(2) == 1;
  }
};
KEEL_OFFER_KERNEL(AttentionKernel, "vector", VectorAttention, c10::kCPU, 2);

}  // namespace
}  // namespace keel
