#include "framework/compute/kernels/cached_attention.h"

#include <algorithm>
#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// Padding repeats a row that the sequence has written, since an unwritten one may hold NaN.
void MakePaddedRows(const CacheReads& reads, c10::Device device) {
  std::vector<int64_t> bounds;
  int64_t longest = 0;
  for (const auto& [prompt, own, first_position] : reads.sequences) {
    bounds.insert(bounds.end(), {prompt.begin, prompt.size(), own.begin, own.size()});
    longest = std::max(longest, prompt.size() + own.size());
  }
  const std::vector<at::Tensor> columns =
      Upload(at::tensor(bounds, at::kLong), device).view({-1, 4}).split(1, 1);
  const at::Tensor place = at::arange(longest, columns[0].options());
  const at::Tensor own_place = place - columns[1];
  reads.is_padding = own_place >= columns[3];
  reads.rows = at::where(own_place < 0, columns[0] + place,
                         columns[2] + own_place.masked_fill(reads.is_padding, 0));
}

}  // namespace

CacheReads CacheReads::Last(int64_t window) const {
  CacheReads last = {sequences};
  if (window == 0) return last;
  for (auto& [prompt, own, first_position] : last.sequences) {
    first_position += std::max<int64_t>(prompt.size() + own.size() - window, 0);
    own.begin = std::max(own.begin, own.end - window);
    prompt.begin = std::max(prompt.begin, prompt.end - (window - own.size()));
  }
  return last;
}

at::Tensor CachedAttentionKernel::Attend(const at::Tensor& q, const at::Tensor& keys,
                                         const at::Tensor& values, const CacheReads& reads,
                                         const AttentionOptions& options) const {
  if (!reads.rows.defined()) MakePaddedRows(reads, q.device());
  // Sequences are taken a few at a time, which bounds the size of the gathered keys and values.
  constexpr int64_t kMostGathered = 1 << 26;
  const int64_t count =
      std::max<int64_t>(kMostGathered / (reads.rows.size(1) * keys.size(0) * keys.size(2)), 1);
  at::Tensor output = at::empty(q.sizes(), q.options());
  for (int64_t first = 0; first < q.size(0); first += count) {
    const auto some = [&](const at::Tensor& x) { return x.slice(0, first, first + count); };
    // These two return [key heads, sequences, rows or queries of a key head, head_dim].
    const auto gathered = [&](const at::Tensor& cache) {
      const at::Tensor rows = some(reads.rows);
      return Widened(cache.index_select(1, rows.flatten())).unflatten(1, rows.sizes());
    };
    const auto grouped = [&](const at::Tensor& x) {
      return some(x).unflatten(1, {keys.size(0), -1}).transpose(0, 1);
    };
    const at::Tensor scores =
        at::matmul(Widened(grouped(q)), gathered(keys).mT()).mul_(options.ScaleFor(q.size(2)));
    if (options.soft_cap > 0) scores.div_(options.soft_cap).tanh_().mul_(options.soft_cap);
    scores.masked_fill_(some(reads.is_padding).unsqueeze(1), -INFINITY);
    grouped(output).copy_(at::matmul(scores.softmax(3), gathered(values)));
  }
  return output;
}

// The test covers a prompt that two sequences share, a sequence without one, and from one to five
// query heads for each key head.
std::vector<at::Tensor> CachedAttentionKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (const int64_t head_dim : use.head_dims) {
    const at::Tensor keys = 1.5 * use.Sample({2, 70, head_dim}, 0);
    const at::Tensor values = use.Sample({2, 70, head_dim}, 1);
    const CacheReads reads = {{{{3, 22}, {30, 31}}, {{3, 22}, {33, 68}}, {{0, 0}, {25, 29}}}};
    for (const int64_t heads : {2, 6, 10}) {
      const at::Tensor q = use.Sample({3, heads + 4, head_dim}, 2).narrow(1, 0, heads);
      results.push_back(Attend(q, keys, values, reads, {}));
      results.push_back(Attend(q, keys, values, reads.Last(9), {.soft_cap = 1.5, .scale = 0.3}));
    }
  }
  return results;
}

}  // namespace keel
