#include "framework/training/sampling/kv_cache.h"

#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"

namespace keel {

class KvCache::Pass : public AttentionWithOptions {
 public:
  // `prefill` computes the attention if it is set. Otherwise the pass reads the cache.
  Pass(KvCache& cache, const std::vector<int64_t>& written_rows,
       std::shared_ptr<const Attention> prefill, CacheReads reads)
      : cache_(cache),
        tokens_(Indices({0, std::ssize(written_rows)})),
        written_rows_(Upload(at::tensor(written_rows, at::kLong), cache.device_)),
        prefill_(std::move(prefill)),
        reads_(std::move(reads)) {}

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor AttendWith(const Qkv& in, const Heads& heads,
                        const AttentionOptions& options) const override {
    const auto [q, k, v] = WithEvenGroups(in, heads);
    if (calls_ == cache_.layers_.size()) {
      const auto empty = [&](const at::Tensor& x) {
        return x.new_empty({x.size(1), cache_.rows_, x.size(2)});
      };
      cache_.layers_.push_back({empty(k), empty(v)});
    }
    const auto& [keys, values] = cache_.layers_[calls_++];
    keys.index_copy_(1, written_rows_, k.transpose(0, 1));
    values.index_copy_(1, written_rows_, v.transpose(0, 1));
    if (prefill_) return prefill_->AttendWith(in, heads, options);
    const auto [place, is_new] = reads_in_window_.try_emplace(options.window);
    if (is_new) place->second = reads_.Last(options.window);
    return KernelFor<CachedAttentionKernel>(q).Attend(q, keys, values, place->second, options);
  }

 private:
  KvCache& cache_;
  std::vector<int64_t> tokens_;
  at::Tensor written_rows_;
  std::shared_ptr<const Attention> prefill_;
  CacheReads reads_;
  mutable std::map<int64_t, CacheReads> reads_in_window_;
  mutable size_t calls_ = 0;
};

std::shared_ptr<const Attention> KvCache::ForPrefill(const std::vector<Range>& rows) {
  std::vector<int64_t> written;
  std::vector<Segment> segments;
  for (const Range prompt : rows) {
    segments.push_back({{std::ssize(written), std::ssize(written) + prompt.size()}});
    for (int64_t row = prompt.begin; row < prompt.end; ++row) written.push_back(row);
  }
  return std::make_shared<Pass>(*this, written, summation_.UnsplitAttention(segments),
                                CacheReads());
}

std::shared_ptr<const Attention> KvCache::ForDecoding(CacheReads reads) {
  std::vector<int64_t> written;
  written.reserve(reads.sequences.size());
  for (const CacheReads::Sequence& each : reads.sequences) written.push_back(each.own.end - 1);
  return std::make_shared<Pass>(*this, written, nullptr, std::move(reads));
}

}  // namespace keel
